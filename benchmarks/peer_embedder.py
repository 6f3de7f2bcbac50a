"""Mishu's ONNX embedder in the shape that mem0 asks for, for an interpreter that has no Mishu."""

from functools import partial

import numpy as np
import onnxruntime
import tokenizers


class SameEmbedder:
    def __init__(self, onnx, tokenizer):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session, reader = onnxruntime.InferenceSession(onnx, options), tokenizers.Tokenizer.from_file(tokenizer)
        if tokenizers.__version__.startswith("0."):  # which fastembed asks for
            reader.no_padding()
            reader.enable_truncation(128)
            self._encode = reader.encode_batch
        else:
            self._encode = partial(reader.compile().encode_batch, padding=None, truncation=tokenizers.Truncation(128))

    def embed(self, text, memory_action=None):
        ids = np.array([self._encode([text])[0].ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._session.run(None, {one.name: feed[one.name] for one in self._session.get_inputs()})[0][0].mean(0)
        return (vector / np.linalg.norm(vector)).tolist()

    def embed_batch(self, texts, memory_action=None):
        return list(map(self.embed, texts))
