"""Average precision, recall and precision of one class's detections."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def overlaps(box: Floats, boxes: Floats) -> Floats:
    """Intersection over union. A box is left, top, right, bottom."""
    shared = (np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])).clip(0).prod(1)
    return shared / ((box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(1) - shared + 1e-12)


def find_hits(found: Floats, true: Floats, least_overlap: float) -> Flags:
    """Each box found in a picture, best first, takes the free true box that it overlaps most."""
    hits, free = np.zeros(len(found), bool), np.ones(len(true), bool)
    for i, box in enumerate(found):
        fits = overlaps(box, true) * free
        if len(true) and fits.max() >= least_overlap:
            hits[i], free[fits.argmax()] = True, False
    return hits


class Curve(NamedTuple):
    """Recall and precision, in percent, as the least score falls through `scores`."""

    scores: Floats
    recall: Floats
    precision: Floats

    @classmethod
    def of(cls, scores: Floats, hits: Flags, true_count: int) -> "Curve":
        order = np.argsort(-scores, kind="stable")
        right = 100.0 * hits[order].cumsum()
        return cls(scores[order], right / max(true_count, 1), right / np.arange(1, len(order) + 1))

    def average_precision(self) -> float:
        """The area under the curve's upper envelope, as in Pascal VOC since 2010."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(envelope @ np.diff(self.recall, prepend=0)) / 100

    def at(self, least_score: float) -> tuple[float, float]:
        kept = int((self.scores >= least_score).sum())
        return (self.recall[kept - 1], self.precision[kept - 1]) if kept else (0, np.nan)

    def best_score(self) -> float:
        """The least score that gives the greatest F1."""
        balance = self.recall * self.precision / (self.recall + self.precision + 1e-12)
        return float(self.scores[balance.argmax()]) if len(balance) else np.nan
