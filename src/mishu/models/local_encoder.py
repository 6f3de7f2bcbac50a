"""A sentence encoder or cross-encoder on this machine's CPU, through ONNX Runtime."""

import asyncio
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from mishu.core import ModelUnavailable, is_bulk
from mishu.models.model_files import obtain
from mishu.models.types import Vectors

_CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _give_way() -> None:
    """Bulk work yields the cores to requests. Only Linux gives a thread a priority of its own."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 10)


class LocalEncoder:
    def __init__(self, model: str, workspace: Path, role: str = "embedder") -> None:
        try:
            files = obtain(model, workspace)
            options = onnxruntime.SessionOptions()
            options.log_severity_level = 3
            # A small model gains little from sharing one text among cores, so each core gets texts of its own.
            options.intra_op_num_threads = 1
            self._session = onnxruntime.InferenceSession(files.onnx, options, providers=["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(files.tokenizer)).compile()
        except Exception as error:  # the hub's client and both runtimes raise types of their own
            cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
            raise ModelUnavailable(
                f"The {role} '{model}' could not be loaded: {cause}. Check the network, set HF_ENDPOINT to a mirror, "
                f"or set `{role}.model` to a folder that holds the model."
            ) from error
        self._files = files
        self._pool = ThreadPoolExecutor(min(_CORES, 8), f"mishu-{role}")
        self._bulk_pool = ThreadPoolExecutor(min(_CORES, 8), f"mishu-{role}-bulk", _give_way)
        self._inputs = [entry.name for entry in self._session.get_inputs()]

    async def close(self) -> None:
        for pool in (self._pool, self._bulk_pool):
            pool.shutdown(wait=False, cancel_futures=True)

    async def encode(self, texts: list[str]) -> Vectors:
        return await asyncio.to_thread(self._encode, texts)

    def _encode(self, texts: list[str]) -> Vectors:
        # One text at a time: int8 activations are scaled over a whole batch, which would make a vector depend on
        # its neighbours, and padding costs a CPU more than batching saves.
        truncation = Truncation(self._files.max_tokens)
        encodings = self._tokenizer.encode_batch(texts, padding=None, truncation=truncation)
        spread: Any = self._bulk_pool.map if is_bulk() else self._pool.map if len(texts) > 1 else map
        return np.stack(list(spread(self._vector, [np.array([encoding.ids], np.int64) for encoding in encodings])))

    def judge(self, query: str, texts: list[str]) -> list[float]:
        """For a cross-encoder: each text's relevance, from 0 to 1."""
        pairs = [(query[:500], text) for text in texts]
        encodings = self._tokenizer.encode_batch(pairs, padding=None, truncation=Truncation(self._files.max_tokens))
        ids = [np.array([encoding.ids], np.int64) for encoding in encodings]
        types = [np.array([encoding.type_ids], np.int64) for encoding in encodings]
        return [float(1 / (1 + np.exp(-logits[-1]))) for logits in self._pool.map(self._run, ids, types)]

    def _run(self, ids: np.ndarray, types: np.ndarray) -> np.ndarray:
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": types}
        return np.asarray(self._session.run(None, {name: feed[name] for name in self._inputs})[0][0])

    def _vector(self, ids: np.ndarray) -> Vectors:
        states = self._run(ids, np.zeros_like(ids))
        vector: Vectors = states if states.ndim == 1 else states[0] if self._files.first_token else states.mean(axis=0)
        return vector
