#!/usr/bin/env python3
"""Films one dive with and without caustics, maps both, and measures how even the surface's colour is.

caustic_spread_pct  standard deviation of the ratio of brightness, with caustics over without
lit_pct             share of the reef that caustics made over 15% brighter
  ..._in_frames     the same two between the lower halves of the frames as filmed
sand_spread_pct     standard deviation of the sand's brightness between 25 cm squares
sand_tint_pct       the same for its red over its green
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from arrays import Array, Figures
from board import CACHE
from reef import SAND
from score import Path3D, read_ply
from simulate import SCENES

LUMA = np.array([0.2126, 0.7152, 0.0722])
LIT, SAME_PLACE_M, SQUARE_M, FULL_SQUARE = 1.15, 0.015, 0.25, 300


def film_and_map(args: argparse.Namespace, caustics: bool) -> Path:
    scene = CACHE / f"{args.scene}-{args.seed}-{args.seconds:g}s-{'sunlit' if caustics else 'plain'}"
    if not (scene / "scene.json").exists():
        options = [f"--seed={args.seed}", f"--seconds={args.seconds}", *([] if caustics else ["--caustics=0"])]
        subprocess.run(
            [sys.executable, Path(__file__).with_name("simulate.py"), args.scene, scene, *options], check=True
        )
    survey: list[str | Path] = ["-o", scene / "survey", "--masks", scene / "masks", "--redo=path", "--quiet"]
    subprocess.run([args.program, "map", scene / "video.mp4", *survey], check=True)
    return scene


def read_cloud(scene: Path) -> tuple[Array, Array, Array]:
    """Positions in the true world, colours and classes."""
    cloud = read_ply(scene / "survey/cloud.ply")
    path = Path3D(scene / "survey/trajectory.tum", dict(np.load(scene / "truth.npz")))
    points = path.to_truth(np.c_[cloud["x"], cloud["y"], cloud["z"]].astype(float))
    return points, np.c_[cloud["red"], cloud["green"], cloud["blue"]] + 0.5, cloud["scalar_class"]


def lower_halves(scene: Path) -> Array:
    """The brightness of a frame a second, at about the surface's resolution."""
    frames = "fps=1,scale=240:136:flags=area,crop=240:68:0:68"
    command = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        str(scene / "video.mp4"),
        "-vf",
        frames,
        "-pix_fmt",
        "gray",
        "-f",
        "rawvideo",
        "-",
    ]
    return np.frombuffer(subprocess.check_output(command), np.uint8) + 0.5


def caustic_figures(sunlit: Array, plain: Array, suffix: str = "") -> Figures:
    ratio = sunlit / plain / np.median(sunlit / plain)
    return {f"caustic_spread_pct{suffix}": 100 * ratio.std(), f"lit_pct{suffix}": 100 * np.mean(ratio > LIT)}


def sand_figures(points: Array, colours: Array) -> Figures:
    _, square, counts = np.unique(
        np.floor(points[:, :2] / SQUARE_M) @ [1, 1e4], return_inverse=True, return_counts=True
    )
    means = np.stack([np.bincount(square, channel) / counts for channel in colours.T], 1)[counts > FULL_SQUARE]
    return dict(
        sand_spread_pct=100 * np.log(means @ LUMA).std(), sand_tint_pct=100 * np.log(means[:, 0] / means[:, 1]).std()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", help="the reefmap executable")
    parser.add_argument("scene", choices=[name for name, scene in SCENES.items() if scene.caustics])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=20)
    args = parser.parse_args()
    sunlit, plain = film_and_map(args, True), film_and_map(args, False)
    (points, colours, classes), (plain_points, plain_colours, _) = read_cloud(sunlit), read_cloud(plain)
    distance, nearest = cKDTree(plain_points).query(points, distance_upper_bound=SAME_PLACE_M)
    shared = np.isfinite(distance)
    figures = caustic_figures(colours[shared] @ LUMA, plain_colours[nearest[shared]] @ LUMA)
    figures |= caustic_figures(lower_halves(sunlit), lower_halves(plain), "_in_frames")
    if np.any(classes == SAND):
        figures |= sand_figures(points[classes == SAND], colours[classes == SAND])
    print(json.dumps({name: round(float(value), 2) for name, value in figures.items()}, indent=1))


if __name__ == "__main__":
    main()
