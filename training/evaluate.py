"""Scores a checkpoint or an exported model on the held-out pictures."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from training.data import Labelled, ids_argument, normalise, read_picture, size_argument
from training.networks import open_network, resize_like


def confusion(data: Labelled, logits_of: Callable[[Path], Tensor]) -> NDArray[np.int64]:
    """Pixel counts by true id, then by predicted id, at the masks' own size."""
    counts = np.zeros(256 * 256, np.int64)
    with torch.inference_mode():
        for path in data.split(held_out=True):
            truth = data.mask(path)
            guess = resize_like(logits_of(path), truth).numpy().argmax(1)
            counts += np.bincount(256 * truth.numpy().ravel().astype(int) + guess.ravel(), minlength=counts.size)
    return counts.reshape(256, 256)


def intersection_over_union(counts: NDArray[np.int64], merge: list[int] | None = None) -> dict[int, float]:
    """Percent by class id. The ids in `merge` count as the first of them."""
    counts = counts.copy()
    counts[0] = 0
    for other in (merge or [])[1:]:
        for side in (counts, counts.T):
            side[(merge or [])[0]] += side[other]
            side[other] = 0
    union = counts.sum(0) + counts.sum(1) - counts.diagonal()
    return {int(i): float(100 * counts[i, i] / union[i]) for i in np.flatnonzero(counts.sum(1))}


def report(counts: NDArray[np.int64], merge: list[int] | None) -> None:
    for title, ids in [("all classes", None), *([("merged", merge)] if merge else [])]:
        scores = intersection_over_union(counts, ids)
        by_class = ", ".join(f"{i}: {score:.1f}" for i, score in scores.items())
        print(f"{title}: mIoU {np.mean(list(scores.values())):.1f} ({by_class})")


def open_model(source: str) -> Callable[[Tensor], Tensor]:
    if not source.endswith(".onnx"):
        return open_network(source)[0].eval()
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(source, options)
    return lambda pixels: torch.from_numpy(session.run(None, {session.get_inputs()[0].name: pixels.numpy()})[0])


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="NAME.pt, NAME.onnx, or a SegFormer's hub name or folder")
    Labelled.add_arguments(parser)
    parser.add_argument("--size", type=size_argument, default="1260x768")
    parser.add_argument("--merge", type=ids_argument, help="also score with these ids as one class")
    options = parser.parse_args(words)
    model = open_model(options.model)
    data = Labelled.from_arguments(options)
    report(confusion(data, lambda path: model(normalise(read_picture(path, options.size)))), options.merge)


if __name__ == "__main__":
    main()
