#!/usr/bin/env python3
"""Draws a survey's cloud from above, from the side and from the end, with the camera's path in red."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from arrays import Array
from score import read_ply

# For each view, the world's axes as right, up and towards the eye.
ABOVE = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1]])
SIDE = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
END = np.array([[0, -1, 0], [0, 0, 1], [-1, 0, 0]])
BACKGROUND, PATH_COLOUR = 24, (255, 40, 40)


def draw(points: Array, colours: Array, axes: Array, pixel: float, dot: int) -> Array:
    seen = points @ axes.T
    order = np.argsort(seen[:, 2])
    x, y = (
        ((seen[order, 0] - seen[:, 0].min()) / pixel).astype(int),
        ((seen[:, 1].max() - seen[order, 1]) / pixel).astype(int),
    )
    picture = np.full((y.max() + dot + 8, x.max() + dot, 3), BACKGROUND, np.uint8)
    down, across = np.divmod(np.arange(dot * dot), dot)
    picture[y[:, None] + down, x[:, None] + across] = colours[order, None]
    return picture


def colour_by(cloud: Array, what: str) -> Array:
    if what == "colour":
        return np.asarray(np.c_[cloud["red"], cloud["green"], cloud["blue"]])
    shade = 0.6 + 0.4 * np.c_[cloud["nx"], cloud["ny"], cloud["nz"]] @ [0.5, 0.4, 0.77]
    ids = np.zeros(len(cloud), int) if what == "shape" else cloud[f"scalar_{what}"].astype(int)
    palette = np.random.default_rng(0).integers(60, 255, (ids.max() + 1, 3))
    palette[0] = 200
    return np.asarray(palette[ids] * shade.clip(0, 1)[:, None])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("survey", type=Path)
    parser.add_argument("picture", type=Path, help="the PNG to write")
    parser.add_argument("--by", choices=["colour", "shape", "class", "instance"], default="colour")
    parser.add_argument("--width", type=int, default=1400)
    parser.add_argument(
        "--slab", type=float, default=0.5, help="thickness of the side and end views, in the cloud's units"
    )
    args = parser.parse_args()
    cloud, path = read_ply(args.survey / "cloud.ply"), np.loadtxt(args.survey / "trajectory.tum", ndmin=2)[:, 1:4]
    points = np.r_[np.c_[cloud["x"], cloud["y"], cloud["z"]], path]
    colours = np.r_[colour_by(cloud, args.by), np.tile(PATH_COLOUR, (len(path), 1))]
    pixel, middle = np.ptp(points[:, :2], axis=0).max() / args.width, np.median(points, axis=0)
    dot = int(np.clip(np.ceil(np.sqrt(np.ptp(points[:, :2], axis=0).prod() / len(points)) / pixel), 1, 4))
    views = [draw(points, colours, ABOVE, pixel, dot), draw(points, colours, SIDE, pixel, dot)]
    for axes in (SIDE, END):
        slab = np.abs((points - middle) @ axes[2]) < args.slab / 2
        views.append(draw(points[slab], colours[slab], axes, pixel, dot))
    width = max(view.shape[1] for view in views)
    padded = [np.pad(view, ((0, 0), (0, width - view.shape[1]), (0, 0)), constant_values=BACKGROUND) for view in views]
    Image.fromarray(np.concatenate(padded)).save(args.picture)


if __name__ == "__main__":
    main()
