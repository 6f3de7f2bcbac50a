"""BERT, XLM-RoBERTa and ModernBERT weights as an int8 ONNX graph, for repositories that carry only safetensors.

The graph takes one unpadded text, so it needs no padding mask. Its output is the last layer's states, or a
cross-encoder's logits. Where only the first token's state is used, the last layer works out no other.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

# CPUs without VNNI add pairs of byte products in 16 bits, which overflows unless weights keep to 7 bits.
_WEIGHT_RANGE = 63
_TABLE_RANGE = 127
_TABLE_SLICE = 8192
# Enough to hide a token from attention. A lower figure gives denormal numbers, which take a CPU twice as long.
_HIDDEN = -55
_RUNTIME = "com.microsoft"


def export(config: dict[str, Any], weights: Path, target: Path, first_token: bool, max_tokens: int) -> None:
    kind = config.get("model_type")
    if kind not in ("bert", "xlm-roberta", "modernbert") or config.get("hidden_act", "gelu") != "gelu":
        raise ValueError("it has no ONNX file, and only BERT, XLM-RoBERTa and ModernBERT models can be converted")
    with safe_open(weights, "numpy") as tensors:
        builder = _ModernBert if kind == "modernbert" else _Bert
        graph = builder(config, tensors).graph(first_token, max_tokens)
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
    partial = target.with_suffix(".part")
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), partial, format="protobuf")
    partial.replace(target)


def _quantise(matrix: np.ndarray, axis: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
    matrix = matrix.astype(np.float32)
    scale = np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), 1e-12) / limit
    matrix /= scale
    return np.rint(matrix, out=matrix).astype(np.int8), scale.astype(np.float32)


def _ints(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


class _Graph:
    """The operations that both architectures are made of."""

    def __init__(self, config: dict[str, Any], tensors: Any) -> None:
        self._config = config
        self._tensors = tensors
        self._names = {name.removeprefix("bert.").removeprefix("roberta."): name for name in tensors.keys()}  # noqa: SIM118
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def _finished(self, inputs: list[str], output: str) -> onnx.GraphProto:
        given = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]) for name in inputs]
        made = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        return helper.make_graph(self._nodes, "encoder", given, made, self._constants)

    def _words(self, name: str) -> str:
        whole = self._tensors.get_tensor(self._names[name])
        parts = [_quantise(whole[at : at + _TABLE_SLICE], 1, _TABLE_RANGE) for at in range(0, len(whole), _TABLE_SLICE)]
        table, scales = map(np.concatenate, zip(*parts, strict=True))
        words = self._op("Cast", self._op("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        return self._op("Mul", words, self._op("Gather", scales, "input_ids"))

    def _first(self, states: str) -> str:
        return self._op("Slice", states, _ints(0), _ints(1), _ints(1))

    def _attend(self, query: str, key: str, value: str, *bias: str) -> str:
        unused = ["", ""] * len(bias)
        heads = self._config["num_attention_heads"]
        return self._op("MultiHeadAttention", query, key, value, *unused, *bias, domain=_RUNTIME, num_heads=heads)

    def _product(self, states: str, weight: np.ndarray, bias: np.ndarray | None = None) -> str:
        matrix, scales = _quantise(weight.T, 0, _WEIGHT_RANGE)
        added: list[str | np.ndarray] = [] if bias is None else ["", bias]
        return self._op("DynamicQuantizeMatMul", states, matrix, scales[0], *added, domain=_RUNTIME)

    def _weight(self, name: str) -> np.ndarray:
        return np.asarray(self._tensors.get_tensor(self._names[name]), np.float32)

    def _op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
            names.append(value if isinstance(value, str) else self._constants[-1].name)
        output = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output


class _Bert(_Graph):
    def graph(self, first_token: bool, max_tokens: int) -> onnx.GraphProto:
        classifies = any(name.startswith("classifier.") for name in self._names)
        states, layers = self._embeddings(max_tokens), self._config["num_hidden_layers"]
        for number in range(layers):
            wanted = self._first(states) if (first_token or classifies) and number == layers - 1 else states
            states = self._layer(states, wanted, f"encoder.layer.{number}")
        return self._finished(["input_ids", "token_type_ids"], self._logits(states) if classifies else states)

    def _logits(self, states: str) -> str:
        is_bert = "classifier.weight" in self._names
        pooler, head = ("pooler.dense", "classifier") if is_bert else ("classifier.dense", "classifier.out_proj")
        first = self._op("Gather", states, np.array(0, np.int64), axis=1)
        pooled = self._op("Tanh", self._dense(first, pooler))
        return self._op("Gemm", pooled, self._weight(f"{head}.weight"), self._weight(f"{head}.bias"), transB=1)

    def _embeddings(self, max_tokens: int) -> str:
        # XLM-RoBERTa counts positions from just after its padding token.
        first = self._config["pad_token_id"] + 1 if self._config["model_type"] == "xlm-roberta" else 0
        places = self._weight("embeddings.position_embeddings.weight")[first : first + max_tokens]
        types = self._weight("embeddings.token_type_embeddings.weight")
        types = np.concatenate([types, types[:1]])  # a model with one type may still be given a second
        words = self._words("embeddings.word_embeddings.weight")
        words = self._op("Add", words, self._op("Gather", types, "token_type_ids"))
        used = self._op("Slice", places, _ints(0), self._op("Shape", "input_ids", start=1))
        return self._norm(self._op("Add", words, used), "embeddings.LayerNorm")

    def _layer(self, states: str, wanted: str, name: str) -> str:
        parts = ((wanted, "query"), (states, "key"), (states, "value"))
        mixed = self._attend(*(self._dense(of, f"{name}.attention.self.{part}") for of, part in parts))
        attended = self._dense(mixed, f"{name}.attention.output.dense")
        states = self._norm(self._op("Add", wanted, attended), f"{name}.attention.output.LayerNorm")
        widened = self._op("Gelu", self._dense(states, f"{name}.intermediate.dense"))
        narrowed = self._dense(widened, f"{name}.output.dense")
        return self._norm(self._op("Add", states, narrowed), f"{name}.output.LayerNorm")

    def _dense(self, states: str, name: str) -> str:
        return self._product(states, self._weight(f"{name}.weight"), self._weight(f"{name}.bias"))

    def _norm(self, states: str, name: str) -> str:
        gain, bias = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        return self._op("LayerNormalization", states, gain, bias, epsilon=self._config["layer_norm_eps"])


class _ModernBert(_Graph):
    def graph(self, first_token: bool, max_tokens: int) -> onnx.GraphProto:
        config, layers = self._config, self._config["num_hidden_layers"]
        if config["hidden_activation"] not in ("silu", "gelu") or any(name.endswith(".bias") for name in self._names):
            raise ValueError("it has no ONNX file, and is a kind of ModernBERT that cannot be converted")
        states, window = self._norm(self._words("embeddings.tok_embeddings.weight"), "embeddings.norm"), self._window()
        turns = {kind: self._turns(config[f"{kind}_rope_theta"], max_tokens) for kind in ("global", "local")}
        for number in range(layers):
            name, is_local = f"layers.{number}", number % config["global_attn_every_n_layers"]
            normed = asking = self._norm(states, f"{name}.attn_norm") if number else states
            if first_token and number == layers - 1:
                states, asking = self._first(states), self._first(normed)
                window = self._op("Slice", window, _ints(0), _ints(1), _ints(2))
            of_query, of_key, of_value = np.split(self._weight(f"{name}.attn.Wqkv.weight"), 3)
            query, key = (
                self._rotated(self._product(of, weight), turns["local" if is_local else "global"])
                for of, weight in ((asking, of_query), (normed, of_key))
            )
            mixed = self._attend(query, key, self._product(normed, of_value), *[window] * bool(is_local))
            states = self._op("Add", states, self._product(mixed, self._weight(f"{name}.attn.Wo.weight")))
            states = self._op("Add", states, self._gated(self._norm(states, f"{name}.mlp_norm"), f"{name}.mlp"))
        return self._finished(["input_ids"], self._norm(states, "final_norm"))

    def _window(self) -> str:
        """Added to the attention of a local layer, so that a token sees only those near it."""
        count = self._op("Gather", self._op("Shape", "input_ids"), np.array(1, np.int64))
        places = self._op("Range", np.array(0, np.int64), count, np.array(1, np.int64))
        apart = self._op("Abs", self._op("Sub", self._op("Reshape", places, _ints(1, 1, -1, 1)), places))
        is_far = self._op("Greater", apart, _ints(self._config["local_attention"] // 2))
        return self._op("Where", is_far, np.array(_HIDDEN, np.float32), np.array(0, np.float32))

    def _turns(self, theta: float, max_tokens: int) -> list[str]:
        width = self._config["hidden_size"] // self._config["num_attention_heads"]
        angles = np.outer(np.arange(max_tokens), theta ** (-np.arange(0, width, 2) / width))
        return [self._op("Identity", part(angles).astype(np.float32)) for part in (np.cos, np.sin)]

    def _rotated(self, states: str, turns: list[str]) -> str:
        return self._op("RotaryEmbedding", states, _ints(0), *turns, domain=_RUNTIME)

    def _gated(self, states: str, name: str) -> str:
        wide, gate = (self._product(states, half) for half in np.split(self._weight(f"{name}.Wi.weight"), 2))
        if self._config["hidden_activation"] == "silu":
            wide = self._op("QuickGelu", wide, domain=_RUNTIME, alpha=1.0)
        else:
            wide = self._op("Gelu", wide)
        # A few tokens have huge values here, and on one scale with them the others would be rounded away.
        wide = self._op("Mul", wide, gate)
        span = self._op("Sub", *(self._op(end, wide, _ints(-1)) for end in ("ReduceMax", "ReduceMin")))
        span = self._op("Add", span, np.array(1e-9, np.float32))
        narrow = self._product(self._op("Div", wide, span), self._weight(f"{name}.Wo.weight"))
        return self._op("Mul", narrow, span)

    def _norm(self, states: str, name: str) -> str:
        return self._op("LayerNormalization", states, self._weight(f"{name}.weight"), epsilon=self._config["norm_eps"])
