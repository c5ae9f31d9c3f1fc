#!/usr/bin/env python3
"""Makes a plot of many large photos cheaply, maps it, and prints what that cost. Exits 1 past a bound.

The diver swims lanes over a square of mounds, and then lanes across them, as for a photomosaic. Each spot is in about
25 photos, so 3,000 cover 13 x 13 m. The ground is a height field without water, fish or overhangs: this measures how
time and memory grow, not accuracy on a reef.
"""

import argparse
import ctypes
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

from arrays import Array
from compare import compare
from score import read_ply, similarity

ALTITUDE, STEP, LANE, MARGIN = 1.3, 0.25, 0.45, 1.5  # metres: above the ground, between photos, between lanes, around
FOCAL = 0.9  # widths of the picture, so that a photo shows 1.44 x 1.08 m
TEXEL, POST = 0.0015, 0.012  # metres


class Photo(ctypes.Structure):
    """The `photo` of plot.c."""

    _fields_ = (
        *((name, ctypes.c_int32) for name in ("width", "height", "texels", "posts")),
        *((name, ctypes.c_float) for name in ("side", "focal", "k1")),
        ("rotation", ctypes.c_float * 9),
        ("position", ctypes.c_float * 3),
        *((name, ctypes.c_void_p) for name in ("texture", "relief", "grain")),
    )


def load_camera() -> ctypes.CDLL:
    flags = "-O3 -march=native -ffast-math -c -fPIC"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["cc", *flags.split(), Path(__file__).with_name("plot.c"), "-o", f"{folder}/o"], check=True)
        subprocess.run(["cc", "-shared", f"{folder}/o", "-o", f"{folder}/plot.so", "-lturbojpeg", "-lm"], check=True)
        return ctypes.CDLL(f"{folder}/plot.so")


def fractal(side: int, octaves: int, growth: float, rng: np.random.Generator) -> Array:
    """Noise of unit variance, each octave `growth` times as strong as the next finer."""
    total, variance = np.zeros((1, 1), "f"), 0.0
    for octave in reversed(range(octaves)):
        size = -(-side >> octave)
        total = np.array(Image.fromarray(total).resize((size, size), Image.Resampling.BICUBIC)) * growth
        total += (rng.random((size, size), "f") - 0.5) * 12**0.5
        variance = variance * growth**2 + 1
    return total / variance**0.5


def make_relief(posts: int, rng: np.random.Generator) -> Array:
    """Height, brightness, cb and cr: rolling ground, with three mounds a square metre."""
    relief = np.empty((posts, posts, 4), "f")
    relief[:] = 0, 0.85, 132, 116
    relief[..., 0] = 0.04 * fractal(posts, 7, 2.2, rng)
    for _ in range(int(3 * (posts * POST) ** 2)):
        reach = int(rng.uniform(0.08, 0.3) / POST)
        row, column = rng.integers(0, posts - 2 * reach, 2)
        y, x = np.ogrid[-1 : 1 : 2j * reach, -1 : 1 : 2j * reach]  # type: ignore[misc]
        mound = np.maximum(1 - x * x - y * y, 0) ** 2
        patch = relief[row : row + 2 * reach, column : column + 2 * reach]
        patch[..., 0] += 0.55 * reach * POST * mound
        patch[mound > 0.03, 1:] = rng.uniform((0.5, 100, 120), (0.8, 128, 150))
    return relief


def swim(photos: int, rng: np.random.Generator) -> tuple[Array, Rotation, float]:
    """The cameras' centres and rotations, and the side of the ground."""
    along = int(np.ceil(np.sqrt(photos / 2 * LANE / STEP)))
    second = np.arange(photos) >= photos // 2
    lane, place = np.divmod(np.arange(photos) - second * (photos // 2), along)
    x, y = lane * LANE, np.where(lane % 2, along - 1 - place, place) * STEP
    centres = np.c_[np.where(second, y, x) + MARGIN, np.where(second, x, y) + MARGIN, np.full(photos, ALTITUDE)]
    heading = Rotation.from_euler("z", (np.pi * lane - np.pi / 2 * second)[:, None])
    down = Rotation.from_euler("x", np.pi + 0.1) * Rotation.from_rotvec(rng.normal(0, 0.05, (photos, 3)))
    return centres + rng.normal(0, 0.04, (photos, 3)), heading * down, max(x.max(), y.max()) + 2 * MARGIN


def make_ground(side: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Its texture and its relief."""
    texture = np.clip(128 + 55 * fractal(int(side / TEXEL), 6, 1.05, rng), 0, 255).astype("u1")
    return texture, make_relief(int(side / POST), rng)


def make_plot(folder: Path, photos: int, width: int) -> None:
    rng = np.random.default_rng(1)
    centres, rotations, side = swim(photos, rng)
    texture, relief = make_ground(side, rng)
    grain = rng.normal(0, 2.5, 1 << 21).clip(-15, 15).round().astype("i1")
    camera, height = load_camera(), round(width * 3 / 64) * 16
    photo = Photo(width, height, len(texture), len(relief), side, FOCAL * width, 0.08)
    photo.texture, photo.relief, photo.grain = texture.ctypes.data, relief.ctypes.data, grain.ctypes.data
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for i in range(photos):
        photo.rotation[:], photo.position[:] = rotations[i].as_matrix().ravel(), centres[i]
        if camera.photograph(ctypes.byref(photo), i, os.fsencode(folder / f"images/{i:05}.jpg")):
            sys.exit(f"Cannot write photo {i} in {folder}.")
    np.savetxt(folder / "reference.tum", np.c_[np.arange(photos), centres, rotations.as_quat()])


def score_surface(survey: Path, photos: int) -> dict[str, float]:
    """The median error in height, and the share of the ground under the swim that is fused within a centimetre."""
    rng = np.random.default_rng(1)
    centres, _, side = swim(photos, rng)
    heights = make_ground(side, rng)[1][..., 0]
    path, cloud = np.loadtxt(survey / "trajectory.tum"), read_ply(survey / "cloud.ply")
    scale, rotation, shift = similarity(path[:, 1:4], centres[path[:, 0].astype(int)])
    x, y, z = (scale * np.c_[cloud["x"], cloud["y"], cloud["z"]] @ rotation.T + shift).T
    error = np.abs(z - ndimage.map_coordinates(heights, np.array([y, x]) * len(heights) / side, order=1))
    good, edges = (error < 0.01) & (cloud["scalar_coarse"] == 0), np.arange(MARGIN, side - MARGIN, 0.03)
    mapped = np.histogram2d(x[good], y[good], [edges, edges])[0] > 0
    return dict(height_error_mm=1000 * np.median(error), mapped_pct=100 * mapped.mean())


def measure(command: Path, folder: Path, options: list[str]) -> dict[str, float]:
    photos = len(np.loadtxt(folder / "reference.tum"))
    arguments: list[str | Path] = [
        command,
        "map",
        folder / "images",
        "-o",
        folder / "survey",
        "--altitude",
        str(ALTITUDE),
    ]
    with subprocess.Popen([*arguments, "--model", "builtin", "--redo", "path", *options]) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("The plot was not mapped.")
    print("seconds:", json.loads((folder / "survey/summary.json").read_text())["timings"])
    seconds = usage.ru_utime + usage.ru_stime
    costs = dict(photos=photos, core_seconds=seconds, each=seconds / photos, megabytes=usage.ru_maxrss / 1024)
    if (folder / "survey/cloud.ply").exists():
        costs |= score_surface(folder / "survey", photos)
    return costs | compare(folder / "reference.tum", folder / "survey/trajectory.tum")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `reefmap map`.")
    parser.add_argument("folder", type=Path, help="for the photos, which are reused if it has them, and the survey")
    parser.add_argument("--reefmap", type=Path, help="the command; without it, only the photos are made")
    parser.add_argument("--photos", type=int, default=3000)
    parser.add_argument("--width", type=int, default=4000, help="pixels, a multiple of 16; 4,000 takes 4 MB a photo")
    args, options = parser.parse_known_args()
    if not (args.folder / "reference.tum").exists():
        make_plot(args.folder, args.photos, args.width // 16 * 16)
    if not args.reefmap:
        return 0
    figures = measure(args.reefmap, args.folder, options)
    met = figures["each"] <= 1200 / 3000 and figures["megabytes"] <= 2048
    met &= figures["posed_pct"] >= 99 and figures["position_error_pct"] <= 1
    print(*(f"{name} {value:.4g}" for name, value in figures.items()), "" if met else "MISS", sep="  ")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
