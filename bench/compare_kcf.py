#!/usr/bin/env python3
"""Follows the same boxes through clips of a filmed scene with `reefmap detect` and with OpenCV's KCF.

Needs opencv-contrib-python-headless. The truth is the scene's boxes, chained from frame to frame by their overlap.
"""

import argparse
import csv
import json
import resource
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

Box = tuple[float, ...]  # x, y, width, height
Chain = list[Box]  # one for each frame, from the clip's first
CHAINED, SAME_SIZE, HELD = 0.3, 0.75, 0.5  # IoU


def overlap(a: Box, b: Box) -> float:
    width, height = (max(0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    return width * height / (a[2] * a[3] + b[2] * b[3] - width * height)


def read_boxes(path: Path, key: str) -> dict[int, list[Box]]:
    boxes = defaultdict(list)
    for row in csv.DictReader(path.read_text().splitlines()):
        boxes[int(row[key])].append(tuple(float(row[column]) for column in ("x", "y", "width", "height")))
    return boxes


def true_chains(boxes: dict[int, list[Box]], first: int, length: int) -> list[Chain]:
    """Those that last for at least half of the clip."""
    chains = [[box] for box in boxes[first]]
    for chain in chains:
        for frame in range(first + 1, first + length):
            last, earlier = chain[-1], chain[max(0, len(chain) - 2)]
            due = (2 * last[0] - earlier[0], 2 * last[1] - earlier[1], *last[2:])
            alike = [box for box in boxes[frame] if overlap((0, 0, *box[2:]), (0, 0, *last[2:])) >= SAME_SIZE]
            fits = [(overlap(box, due), box) for box in alike]
            if not fits or max(fits)[0] < CHAINED:
                break
            chain.append(max(fits)[1])
    return [chain for chain in chains if 2 * len(chain) >= length]


def follow_in_opencv(frames: list[Any], starts: list[Box]) -> tuple[list[Chain], float]:
    """The seconds are the filters' alone. A box that it reports as lost stays where it was."""
    started, chains = time.process_time(), []
    for start in starts:
        tracker, chain = cv2.TrackerKCF.create(), [start]
        tracker.init(frames[0], tuple(round(side) for side in start))
        for frame in frames[1:]:
            found, box = tracker.update(frame)
            chain.append(tuple(box) if found else chain[-1])
        chains.append(chain)
    return chains, time.process_time() - started


def follow_in_reefmap(program: str, video: Path, first: int, span: list[float], starts: list[Box]) -> Any:
    """The seconds are the whole command's, so a run without boxes tells what starting and decoding take."""
    with tempfile.TemporaryDirectory() as work:
        rows = [f"{first},sponge,{','.join(map(str, box))}" for box in starts]
        Path(work, "starts.csv").write_text("\n".join(["frame,class,x,y,width,height", *rows]))
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        words = [program, "detect", str(video), "-o", f"{work}/out", "--boxes", f"{work}/starts.csv", "--no-video"]
        subprocess.run([*words, f"--from={span[0]}", f"--to={span[1]}", "--threads=1", "--quiet"], check=True)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return list(read_boxes(Path(work, "out/boxes.csv"), "track").values()), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, nargs="+")
    parser.add_argument("--program", default="build/reefmap")
    parser.add_argument("--clips", type=int, default=3, help="from each scene")
    parser.add_argument("--length", type=int, default=30, help="frames")
    parser.add_argument("--no-opencv", action="store_true")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    for scene in options.scenes:
        about, boxes = json.loads((scene / "scene.json").read_text()), read_boxes(scene / "boxes.csv", "frame")
        overlaps: dict[str, list[float]] = defaultdict(list)
        seconds: dict[str, float] = defaultdict(float)
        followed, video = 0, scene / "video.mp4"
        for first in np.linspace(0, about["frames"], options.clips + 3, dtype=int)[1:-2].tolist():
            if not (truth := true_chains(boxes, first, options.length)):
                continue
            starts, span = [c[0] for c in truth], [(first + k - 0.5) / about["fps"] for k in (0, options.length)]
            ours, whole = follow_in_reefmap(options.program, video, first, span, starts)
            results = {"reefmap": (ours, whole - follow_in_reefmap(options.program, video, first, span, [])[1])}
            if not options.no_opencv:
                capture = cv2.VideoCapture(str(video))
                capture.set(cv2.CAP_PROP_POS_FRAMES, first)
                results["OpenCV"] = follow_in_opencv([capture.read()[1] for _ in range(options.length)], starts)
            followed += len(starts) * options.length
            for name, (chains, spent) in results.items():
                seconds[name] += spent
                for true, chain in zip(truth, chains, strict=True):  # a track that has ended scores 0
                    overlaps[name] += [overlap(true[i], chain[i]) if i < len(chain) else 0 for i in range(1, len(true))]
        for name, values in overlaps.items():
            print(
                f"{scene.name:26} {name:8} {followed // options.length:3} boxes: mean IoU {np.mean(values):.3f}, "
                f"held {100 * np.mean(np.array(values) >= HELD):.1f}%, {1000 * seconds[name] / followed:.2f} ms a step"
            )


if __name__ == "__main__":
    main()
