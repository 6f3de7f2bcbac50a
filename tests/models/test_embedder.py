import numpy as np
import onnxruntime
import pytest
from safetensors.numpy import save_file

from mishu.core import ModelUnavailable
from mishu.models import Embedder, EmbedderSettings
from mishu.models.onnx_export import export


@pytest.mark.slow
async def test_the_default_embedder_matches_meaning_across_languages(local_embedder, tmp_path):
    embedder = Embedder(EmbedderSettings(), tmp_path)
    passages = await embedder.passages(["I am allergic to peanuts.", "The train leaves at noon."])
    near, far = embedder.similarities(await embedder.query("我对花生过敏"), passages)
    assert near > 0.45 > 0.2 > far


@pytest.mark.slow
async def test_the_converted_default_gives_the_cosines_that_its_makers_publish(local_embedder, tmp_path):
    embedder = Embedder(EmbedderSettings(), tmp_path)
    fuji = await embedder.passages(
        ["富士山は、静岡県と山梨県にまたがる活火山で、標高3776.12 mで日本最高峰の独立峰である。"]
    )
    questions = ["What is the tallest mountain in Japan?", "Wer hat das Lied Achy Breaky Heart geschrieben?"]
    assert (await embedder.passages(questions) @ fuji[0]).tolist() == pytest.approx([0.8869, 0.6792], abs=0.01)


async def test_a_folder_without_a_model_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    with pytest.raises(ModelUnavailable, match=r"no tokenizer\.json"):
        await Embedder(EmbedderSettings(model=str(tmp_path)), tmp_path).identity()


async def test_an_endpoint_gets_batches_and_keeps_their_order(model, tmp_path, stack):
    embedder = Embedder(EmbedderSettings(**model.embedder()), tmp_path)
    stack.push_async_callback(embedder.close)
    texts = [f"text number {n * 7919}" for n in range(25)]
    assert np.argmax(await embedder.passages(texts) @ await embedder.query(texts[17])) == 17


def _norm(states, weights, name):
    centred = states - states.mean(-1, keepdims=True)
    return centred / centred.std(-1, keepdims=True) * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def _reference(weights, ids, first):
    """One BERT layer with two heads, in floats."""

    def dense(states, name):
        return states @ weights[f"encoder.layer.0.{name}.weight"].T + weights[f"encoder.layer.0.{name}.bias"]

    tables = [weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")]
    states = _norm(tables[0][ids] + tables[1][first : first + len(ids)] + tables[2][0], weights, "embeddings.LayerNorm")
    heads = zip(
        *(np.split(dense(states, f"attention.self.{part}"), 2, 1) for part in ("query", "key", "value")), strict=True
    )
    mixed = np.hstack([(scores := np.exp(q @ k.T / 4)) / scores.sum(1, keepdims=True) @ v for q, k, v in heads])
    states = _norm(
        states + dense(mixed, "attention.output.dense"), weights, "encoder.layer.0.attention.output.LayerNorm"
    )
    wide = dense(states, "intermediate.dense")
    wide = wide / (1 + np.exp(-1.702 * wide))
    return _norm(states + dense(wide, "output.dense"), weights, "encoder.layer.0.output.LayerNorm")


@pytest.mark.parametrize(("kind", "first"), [("bert", 0), ("xlm-roberta", 2)])
def test_a_converted_model_computes_what_its_weights_say(tmp_path, kind, first):
    random, layer = np.random.default_rng(0), "encoder.layer.0"
    shapes = {f"embeddings.{name}_embeddings.weight": (32, 32) for name in ("word", "position", "token_type")}
    for name in ("query", "key", "value"):
        shapes |= {f"{layer}.attention.self.{name}.weight": (32, 32), f"{layer}.attention.self.{name}.bias": (32,)}
    for name in ("attention.output", "intermediate", "output"):
        shapes |= {f"{layer}.{name}.dense.weight": (32, 32), f"{layer}.{name}.dense.bias": (32,)}
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        shapes |= {f"{name}.LayerNorm.weight": (32,), f"{name}.LayerNorm.bias": (32,)}
    weights = {
        name: random.normal(0, 0.2 if len(shape) > 1 else 1, shape).astype("f4") for name, shape in shapes.items()
    }
    save_file(weights, tmp_path / "weights")
    config = {"num_hidden_layers": 1, "hidden_size": 32, "num_attention_heads": 2, "layer_norm_eps": 1e-12}
    config |= {"model_type": kind, "pad_token_id": 1}
    ids = [3, 9, 27, 4, 9]
    for first_token in (False, True):
        export(config, tmp_path / "weights", tmp_path / "model.onnx", first_token, 16)
        [[states]] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(
            None, {"input_ids": np.array([ids]), "token_type_ids": np.zeros((1, len(ids)), np.int64)}
        )
        assert np.abs(states - _reference(weights, ids, first)[: 1 if first_token else None]).max() < 0.15


def test_a_local_layer_of_modernbert_sees_only_its_window(tmp_path):
    shapes = {"embeddings.tok_embeddings": (32, 32), "embeddings.norm": (32,), "final_norm": (32,)}
    for layer in ("layers.0", "layers.1"):
        shapes |= {f"{layer}.attn.Wqkv": (96, 32), f"{layer}.mlp.Wi": (64, 32)}
        shapes |= {f"{layer}.{name}.Wo": (32, 32) for name in ("attn", "mlp")}
        shapes |= {f"{layer}.{name}_norm": (32,) for name in ("attn", "mlp")}
    random = np.random.default_rng(0)
    weights = {
        f"{name}.weight": random.normal(0, 0.2 if len(shape) > 1 else 0.7, shape).astype("f4")
        for name, shape in shapes.items()
    }
    weights["layers.0.attn.Wo.weight"][:] = 0  # the first layer is global, and so must mix nothing
    save_file(weights, tmp_path / "weights")
    config = {"model_type": "modernbert", "num_hidden_layers": 2, "hidden_size": 32, "num_attention_heads": 2}
    config |= {"hidden_activation": "silu", "norm_eps": 1e-5, "global_attn_every_n_layers": 2, "local_attention": 4}
    config |= {"global_rope_theta": 1e4, "local_rope_theta": 1e4}
    export(config, tmp_path / "weights", tmp_path / "model.onnx", False, 16)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    one, other = (session.run(None, {"input_ids": np.array([[*range(9), last]])})[0][0] for last in (20, 21))
    assert (np.abs(one - other).max(axis=1) > 0.05).tolist() == [False] * 7 + [True] * 3
