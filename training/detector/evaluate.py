"""Prints a checkpoint's average precision by class, and the least score that suits it best."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from training.data import best_device
from training.detector.labels import Sample, add_set_argument, open_upright, read_sets
from training.detector.network import Detector, load
from training.detector.precision import Curve, find_hits

ALL = "all boxes"


def measure(detector: Detector, samples: list[Sample], least_overlap: float) -> dict[str, Curve]:
    """A curve for each class that the labels or the detector have, and last for all together."""
    true_counts = Counter(box.name for sample in samples for box in sample.boxes)
    names, scores, hits = sorted({*detector.names, *true_counts}), defaultdict(list), defaultdict(list)
    for sample in samples:
        found = {key: value.numpy() for key, value in detector.detect(open_upright(sample.picture)).items()}
        for name in names:
            own = np.array(detector.names)[found["labels"]] == name
            true = np.array([box[1:] for box in sample.boxes if box.name == name], float).reshape(-1, 4)
            right = find_hits(found["boxes"][own], true, least_overlap)
            for key in (name, ALL):
                scores[key].append(found["scores"][own])
                hits[key].append(right)
    true_counts[ALL] = true_counts.total()
    return {k: Curve.of(np.concatenate(scores[k]), np.concatenate(hits[k]), true_counts[k]) for k in [*names, ALL]}


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    add_set_argument(parser)
    parser.add_argument("--overlap", type=float, default=0.5, help="the least IoU of a box that is right")
    parser.add_argument("--score", type=float, help="the least score for recall and precision (default: the best)")
    options = parser.parse_args(words)
    samples = read_sets(options.set)
    curves = measure(load(options.checkpoint)[0].to(best_device()), samples, options.overlap)
    score = curves[ALL].best_score() if options.score is None else options.score
    print(f"{'class':32} {'AP':>6} {'recall':>7} {'precision':>10}   at --score {score:.2f}")
    for name, curve in curves.items():
        recall, precision = curve.at(score)
        print(f"{name:32} {curve.average_precision():6.1f} {recall:7.1f} {precision:10.1f}")
    labelled = {box.name for sample in samples for box in sample.boxes}
    print(f"mean AP of {len(labelled)} classes: {np.mean([curves[k].average_precision() for k in labelled]):.1f}")


if __name__ == "__main__":
    main()
