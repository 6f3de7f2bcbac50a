"""BERT and XLM-RoBERTa weights as an int8 ONNX graph, for repositories and mirrors that carry only safetensors.

The graph takes one unpadded text, so it needs no attention mask. Its output is the last layer's states, or a
cross-encoder's logits.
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


def export(config: dict[str, Any], weights: Path, target: Path) -> None:
    if config.get("model_type") not in ("bert", "xlm-roberta") or config.get("hidden_act", "gelu") != "gelu":
        raise ValueError("it has no ONNX file, and only BERT and XLM-RoBERTa models can be converted")
    with safe_open(weights, "numpy") as tensors:
        graph = _Encoder(config, tensors).graph()
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    partial = target.with_suffix(".part")
    onnx.save(model, partial, format="protobuf")
    partial.replace(target)


def _quantise(matrix: np.ndarray, axis: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
    scale = np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), 1e-12) / limit
    matrix = matrix / scale
    return np.rint(matrix, out=matrix).astype(np.int8), scale.astype(np.float32)


class _Encoder:
    def __init__(self, config: dict[str, Any], tensors: Any) -> None:
        self._config = config
        self._tensors = tensors
        self._names = {name.removeprefix("bert.").removeprefix("roberta."): name for name in tensors.keys()}  # noqa: SIM118
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def graph(self) -> onnx.GraphProto:
        states = self._embeddings("input_ids")
        for number in range(self._config["num_hidden_layers"]):
            states = self._layer(states, f"encoder.layer.{number}")
        ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])
        output = helper.make_tensor_value_info(states, TensorProto.FLOAT, [1, "tokens", self._config["hidden_size"]])
        inputs = [ids, helper.make_tensor_value_info("token_type_ids", TensorProto.INT64, [1, "tokens"])]
        if any(name.startswith("classifier.") for name in self._names):
            output = helper.make_tensor_value_info(self._logits(states), TensorProto.FLOAT, [1, "labels"])
        return helper.make_graph(self._nodes, "encoder", inputs, [output], self._constants)

    def _logits(self, states: str) -> str:
        is_bert = "classifier.weight" in self._names
        pooler, head = ("pooler.dense", "classifier") if is_bert else ("classifier.dense", "classifier.out_proj")
        first = self._op("Gather", states, np.array(0, np.int64), axis=1)
        pooled = self._op("Tanh", self._dense(first, pooler))
        return self._op("Gemm", pooled, self._weight(f"{head}.weight"), self._weight(f"{head}.bias"), transB=1)

    def _embeddings(self, ids: str) -> str:
        table, scales = _quantise(self._weight("embeddings.word_embeddings.weight"), 1, _TABLE_RANGE)
        words = self._op("Cast", self._op("Gather", table, ids), to=TensorProto.FLOAT)
        words = self._op("Mul", words, self._op("Gather", scales, ids))
        # XLM-RoBERTa counts positions from just after its padding token.
        first = self._config["pad_token_id"] + 1 if self._config["model_type"] == "xlm-roberta" else 0
        places = self._weight("embeddings.position_embeddings.weight")[first:]
        types = self._weight("embeddings.token_type_embeddings.weight")
        types = np.concatenate([types, types[:1]])  # a model with one type may still be given a second
        words = self._op("Add", words, self._op("Gather", types, "token_type_ids"))
        used = self._op("Slice", places, np.zeros(1, np.int64), self._op("Shape", ids, start=1))
        return self._norm(self._op("Add", words, used), "embeddings.LayerNorm")

    def _layer(self, states: str, name: str) -> str:
        attended = self._dense(self._attention(states, f"{name}.attention.self"), f"{name}.attention.output.dense")
        states = self._norm(self._op("Add", states, attended), f"{name}.attention.output.LayerNorm")
        widened = self._op("Gelu", self._dense(states, f"{name}.intermediate.dense"))
        narrowed = self._dense(widened, f"{name}.output.dense")
        return self._norm(self._op("Add", states, narrowed), f"{name}.output.LayerNorm")

    def _attention(self, states: str, name: str) -> str:
        width, heads = self._config["hidden_size"], self._config["num_attention_heads"]
        by_head = np.array([1, -1, heads, width // heads], np.int64)
        query, key, value = (
            self._op("Transpose", self._op("Reshape", self._dense(states, f"{name}.{part}"), by_head), perm=order)
            for part, order in (("query", (0, 2, 1, 3)), ("key", (0, 2, 3, 1)), ("value", (0, 2, 1, 3)))
        )
        scores = self._op("Div", self._op("MatMul", query, key), np.array(np.sqrt(width // heads), np.float32))
        mixed = self._op("MatMul", self._op("Softmax", scores), value)
        return self._op("Reshape", self._op("Transpose", mixed, perm=(0, 2, 1, 3)), np.array([1, -1, width], np.int64))

    def _dense(self, states: str, name: str) -> str:
        matrix, scales = _quantise(self._weight(f"{name}.weight").T, 0, _WEIGHT_RANGE)
        values, scale, zero = (f"{name}.input.{part}" for part in ("values", "scale", "zero"))
        self._nodes.append(helper.make_node("DynamicQuantizeLinear", [states], [values, scale, zero]))
        product = self._op("Cast", self._op("MatMulInteger", values, matrix, zero), to=TensorProto.FLOAT)
        return self._op(
            "Add", self._op("Mul", product, self._op("Mul", scale, scales[0])), self._weight(f"{name}.bias")
        )

    def _norm(self, states: str, name: str) -> str:
        gain, bias = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        return self._op("LayerNormalization", states, gain, bias, epsilon=self._config["layer_norm_eps"])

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
