"""How alike sentences are in meaning, with the differences that do not change an intent played down."""

import numpy as np

from mishu.intents.lexicon import Numbers, Rows

# Keeps a few examples from bending the space, and many from bending it too far.
_PRIOR = 0.6
_SHRINKAGE = 0.5


class Space:
    """Embeddings whitened by their scatter within intents, as in shrinkage LDA. Label 0 is the background."""

    def __init__(self, vectors: Numbers, labels: Rows) -> None:
        # Some embedders find all sentences alike. Measured from the background, unrelated ones are near zero in all.
        self._origin = vectors[labels == 0].mean(axis=0)
        centred = _unit(vectors - self._origin)
        means = np.zeros((labels.max() + 1, vectors.shape[1]), np.float32)
        np.add.at(means, labels, centred)
        means /= np.maximum(np.bincount(labels), 1)[:, None]
        residuals = (centred - means[labels])[labels > 0]
        _, spreads, self._axes = np.linalg.svd(residuals, full_matrices=False)
        floor = _PRIOR + _SHRINKAGE * float((spreads**2).sum()) / vectors.shape[1]
        self._damping = 1 - np.sqrt(floor / (floor + spreads**2))
        self._points = self._place(vectors)

    def likeness(self, vector: Numbers) -> Numbers:
        return self._points @ self._place(vector)

    def mutual_likeness(self, rows: Rows) -> Numbers:
        points = self._points[rows]
        return points @ points.T

    def _place(self, vectors: Numbers) -> Numbers:
        centred = vectors - self._origin
        return _unit(centred - (centred @ self._axes.T * self._damping) @ self._axes)


def _unit(vectors: Numbers) -> Numbers:
    unit: Numbers = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return unit
