"""Compares the boxes of a checkpoint in reefmap with those in torchvision."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from training.detector.export import export
from training.detector.labels import open_upright, read_table
from training.detector.network import load

TOLERANCE = 0.05  # pixels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner", type=Path, help="build/run_detector, from `cmake --build build -t run_detector`")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--score", type=float, default=0.05)
    options = parser.parse_args()
    detector = load(options.checkpoint)[0]
    detector.score_thresh = options.score
    with tempfile.TemporaryDirectory() as work:
        model, png, table = (Path(work) / name for name in ("model.onnx", "picture.png", "boxes.csv"))
        export(detector, "\n".join(["name", *detector.names]), options.score, model)
        for path in options.pictures:
            picture = open_upright(path)
            picture = picture.resize(detector.input_size(picture.size), Image.Resampling.BILINEAR)
            picture.save(png, compress_level=0)
            seconds = float(subprocess.check_output([options.runner, model, png, table]))
            rows, expected = list(read_table(table, ("frame",))), detector.detect(picture)
            found = np.array([[float(row[k]) for k in ("x", "y", "width", "height", "score")] for row in rows])
            if len(rows) != len(expected["boxes"]) or not rows:
                raise SystemExit(f"{path}: {len(rows)} boxes in reefmap, and {len(expected['boxes'])} in torchvision")
            found[:, 2:4] += found[:, :2]
            labels = np.array([detector.names.index(row["class"]) for row in rows])
            gaps = np.abs(found[:, None, :4] - expected["boxes"].numpy()).max(2)
            gaps[labels[:, None] != expected["labels"].numpy()] = np.inf
            gap = max(gaps.min(0).max(), gaps.min(1).max())
            scores = np.abs(found[:, 4] - expected["scores"].numpy()[gaps.argmin(1)]).max()
            print(f"{path.name}: {len(rows)} boxes agree to {gap:.3f} px, scores to {scores:.5f}; {seconds:.2f} s")
            if gap > TOLERANCE:
                raise SystemExit(f"that is over {TOLERANCE} px")


if __name__ == "__main__":
    main()
