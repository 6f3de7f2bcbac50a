"""A sentence encoder or cross-encoder on this machine's CPU, through ONNX Runtime."""

import asyncio
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from mishu.core import ModelUnavailable
from mishu.models.embedder import Vectors
from mishu.models.model_files import obtain


class LocalEncoder:
    def __init__(self, model: str, workspace: Path, role: str = "embedder") -> None:
        try:
            files = obtain(model, workspace)
            options = onnxruntime.SessionOptions()
            options.log_severity_level = 3
            # Threads that spin while idle would take the cores from requests.
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            self._session = onnxruntime.InferenceSession(files.onnx, options, providers=["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(files.tokenizer)).compile()
        except Exception as error:  # the hub's client and both runtimes raise types of their own
            cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
            raise ModelUnavailable(
                f"The {role} '{model}' could not be loaded: {cause}. Check the network, set HF_ENDPOINT to a mirror, "
                f"or set `{role}.model` to a folder that holds the model."
            ) from error
        self._files = files
        self._inputs = [entry.name for entry in self._session.get_inputs()]

    async def close(self) -> None:
        """The model's memory goes with this object."""

    async def encode(self, texts: list[str]) -> Vectors:
        return await asyncio.to_thread(self._encode, texts)

    def _encode(self, texts: list[str]) -> Vectors:
        # One text at a time: int8 activations are scaled over a whole batch, which would make a vector depend on
        # its neighbours, and padding costs a CPU more than batching saves.
        truncation = Truncation(self._files.max_tokens)
        encodings = self._tokenizer.encode_batch(texts, padding=None, truncation=truncation)
        return np.stack([self._vector(np.array([encoding.ids], np.int64)) for encoding in encodings])

    def judge(self, query: str, texts: list[str]) -> list[float]:
        """For a cross-encoder: each text's relevance, from 0 to 1."""
        pairs = [(query[:500], text) for text in texts]
        encodings = self._tokenizer.encode_batch(pairs, padding=None, truncation=Truncation(self._files.max_tokens))
        logits = [self._run(np.array([one.ids], np.int64), np.array([one.type_ids], np.int64))[-1] for one in encodings]
        return [float(1 / (1 + np.exp(-logit))) for logit in logits]

    def _run(self, ids: np.ndarray, types: np.ndarray) -> np.ndarray:
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": types}
        return np.asarray(self._session.run(None, {name: feed[name] for name in self._inputs})[0][0])

    def _vector(self, ids: np.ndarray) -> Vectors:
        states = self._run(ids, np.zeros_like(ids))
        vector: Vectors = states if states.ndim == 1 else states[0] if self._files.first_token else states.mean(axis=0)
        return vector
