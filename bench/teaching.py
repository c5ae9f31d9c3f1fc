#!/usr/bin/env python3
"""Measures `reefmap teach` and `reefmap verify` on public data that people labelled (docs/methods/accuracy.md)."""

import argparse
import csv
import itertools
import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import fft, ndimage
from scipy.sparse.csgraph import connected_components

TAGLAB_CLASSES = ["other", "plate Montipora", "Pocillopora", "massive Porites", "crust Montipora"]
CARIBBEAN_FOLDERS = ["CNAT", "MALC", "MCAV", "MMEA", "MONT", "SPO", "SSID"]
QUADRAT_CLASSES = {0: "other", 1: "hard coral", 2: "soft coral"}
UNKNOWN = 255
FEW_POINTS = 120
FEW_PHOTOS = 8
FEW_POINTS_SIDE = 672
POINTS = 1000
DRAWS = 100
PATCH_SIDE = 128
LEAST_OVERLAP = 0.06  # of a patch's area
LEAST_CORRELATION = 0.4

Ids = NDArray[np.uint8]


def run(*words: Any, timed: bool = False) -> None:
    started, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*map(str, words), "--quiet"], check=True, stdout=None if timed else subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if timed:
        busy = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"{words[1]} took {time.monotonic() - started:.0f} s, and {busy:.0f} core-seconds", flush=True)


def write_points(path: Path, name: str, places: NDArray[np.int64], truth: Ids) -> None:
    with path.open("w", newline="") as file:
        rows = [(name, row, column, TAGLAB_CLASSES[truth[row, column]]) for row, column in places]
        csv.writer(file).writerows([("Name", "Row", "Column", "Label code"), *rows])


def measure_correction(program: Path, work: Path, truth: Ids, guess: Ids, random: np.random.Generator) -> None:
    """Stands in for a survey's check folder, and for the person."""
    (work / "check").mkdir()
    true_cover = 100 * np.bincount(truth.ravel()) / truth.size
    check = {"format": 1, "classes": (work / "classes.csv").read_text()}
    check["areas"] = np.bincount(guess.ravel() + 1).tolist()
    corrected, counted, held = [], [], []
    for _ in range(DRAWS):
        places = random.integers(truth.shape, size=(POINTS, 2))
        check["points"] = [["reef", int(row), int(column), int(guess[row, column]) + 1] for row, column in places]
        (work / "check/check.json").write_text(json.dumps(check))
        write_points(work / "labelled.csv", "reef", places, truth)
        run(program, "verify", work, work / "labelled.csv")
        with (work / "check/verified_cover.csv").open(encoding="utf-8-sig") as file:
            rows = {row["class"]: row for row in csv.DictReader(file)}
        percent, low, high = (
            np.array([float(rows[name][column]) for name in TAGLAB_CLASSES])
            for column in ("percent", "low_percent", "high_percent")
        )
        corrected.append(np.abs(percent - true_cover).sum() / 2)
        counts = np.bincount(truth[tuple(places.T)], minlength=len(TAGLAB_CLASSES))
        counted.append(np.abs(100 * counts / POINTS - true_cover).sum() / 2)
        held.append((low <= true_cover) & (true_cover <= high))
    raw = np.abs(100 * np.bincount(guess.ravel(), minlength=len(true_cover)) / guess.size - true_cover).sum() / 2
    print(f"cover error, points: model {raw:.2f}, counted {np.mean(counted):.2f}, corrected {np.mean(corrected):.2f}")
    print(f"corrected over counted: {np.mean(corrected) / np.mean(counted):.2f} (at most 0.7)")
    print(f"intervals that held the truth: {100 * np.mean(held):.1f}% (at least 90); by class {np.mean(held, 0)}")


def measure_taglab(program: Path, data: Path, work: Path, seed: int) -> None:
    photo, truth = data / "VOS_RGB.jpg", np.array(Image.open(data / "VOS_mask.png"))
    random = np.random.default_rng(seed)
    places = random.integers(truth.shape, size=(POINTS, 2))
    write_points(work / "points.csv", photo.name, places, truth)
    (work / "classes.csv").write_text("\n".join(["name", *TAGLAB_CLASSES]))
    labels = ["--points", work / "points.csv", "--classes", work / "classes.csv"]
    run(program, "teach", photo, *labels, "-o", work / "reef.model", timed=True)
    run(program, "segment", photo, "--model", work / "reef.model", "-o", work / "masks")
    guess = np.array(Image.open(work / "masks/000000.png").resize(truth.shape[::-1], Image.Resampling.NEAREST)) - 1
    others = np.ones(truth.shape, bool)
    others[tuple(places.T)] = False
    count = len(TAGLAB_CLASSES)
    table = np.bincount(truth[others] * count + guess[others], minlength=count**2).reshape(count, count)
    overlap = 100 * table.diagonal() / (table.sum(0) + table.sum(1) - table.diagonal())
    print(f"other pixels right: {100 * table.trace() / table.sum():.1f}% (at least 88)")
    print(f"mIoU: {overlap.mean():.1f} (at least 66); by class {overlap.round(1)}")
    measure_correction(program, work, truth, guess, random)


def draw_points(
    sampler: Path | None, photos: list[Path], seed: int, random: np.random.Generator
) -> NDArray[np.float64]:
    """Rows of photo, across, down and weight: at random, or as `reefmap teach SURVEY` draws them."""
    if sampler:
        text = subprocess.check_output([sampler, str(FEW_POINTS), str(seed), *photos], text=True)
        return np.loadtxt(text.splitlines())
    places = random.random((FEW_POINTS, 2))
    return np.column_stack([np.arange(FEW_POINTS) % len(photos), places, np.ones(FEW_POINTS)])


def measure_few_points(program: Path, data: Path, work: Path, seed: int, sampler: Path | None) -> None:
    """Teaches on a few of Reef Support's quadrats, with their masks for the person, and tests on the others."""
    random = np.random.default_rng(seed)
    photos = sorted((data / "images").glob("*.jpg"))
    masks = {photo: np.array(Image.open(data / "masks" / f"{photo.stem}.png")) for photo in photos}
    taught = [photos[i] for i in sorted(random.permutation(len(photos))[:FEW_PHOTOS])]
    others = [photo for photo in photos if photo not in taught]
    rows: list[tuple[Any, ...]] = [("Name", "Row", "Column", "Label code", "Weight")]
    for index, across, down, weight in draw_points(sampler, taught, seed, random):
        photo = taught[int(index)]
        (width, height), mask = Image.open(photo).size, masks[photo]
        label = QUADRAT_CLASSES.get(mask[int(down * mask.shape[0]), int(across * mask.shape[1])], "")
        rows.append((photo.name, int(down * height), int(across * width), label, weight))
    with (work / "points.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    (work / "classes.csv").write_text("name,coral,growth\nother,no,\nhard coral,yes,other\nsoft coral,yes,other\n")
    labels = ["--points", work / "points.csv", "--classes", work / "classes.csv", "--size", FEW_POINTS_SIDE]
    run(program, "teach", *taught, *labels, "-o", work / "reef.model")
    run(program, "segment", *others, "--model", work / "reef.model", "--no-overlays", "-o", work / "masks")
    table = np.zeros((2, 2))
    for index, photo in enumerate(others):
        truth = masks[photo]
        given = np.array(
            Image.open(work / f"masks/{index:06d}.png").resize(truth.shape[::-1], Image.Resampling.NEAREST)
        )
        known = truth != UNKNOWN
        table += np.bincount(2 * (truth[known] == 1) + (given[known] == 2), minlength=4).reshape(2, 2)
    table *= 100 / table.sum()
    with (work / "masks/label_errors.csv").open(encoding="utf-8-sig") as file:
        errors = next(row for row in csv.DictReader(file) if row["name"] == "hard coral")
    given_cover, spread = table[:, 1].sum(), 1.96 * float(errors["cover_error"])  # as semantics/label_errors.c has it
    below = max(spread, given_cover * (1 - float(errors["precision"] or 0) / 100))
    above = max(spread, given_cover * (100 / max(float(errors["recall"] or 0), 10) - 1))
    print(f"the model's own part of that cover's interval: {given_cover - below:.1f} to {given_cover + above:.1f}%")
    print(
        f"points on hard coral: {sum(row[3] == 'hard coral' for row in rows)}; its cover: true {table[1].sum():.1f}%, "
        f"given {table[:, 1].sum():.1f}%; its IoU {100 * table[1, 1] / (100 - table[0, 0]):.1f}"
    )


def overlap_groups(paths: list[Path]) -> NDArray[np.int32]:
    """Numbers the patches so that those whose fine texture matches under some shift have one number."""
    padded = (2 * PATCH_SIDE, 2 * PATCH_SIDE)
    spectra = []
    for path in paths:
        grey = np.array(Image.open(path).convert("L").resize((PATCH_SIDE, PATCH_SIDE)), np.float32)
        detail = ndimage.gaussian_filter(grey, 0.7) - ndimage.gaussian_filter(grey, 2)
        spectra.append(fft.rfft2(detail / np.sqrt(ndimage.gaussian_filter(detail**2, 4) + 1e-3), padded))
    shared_side = np.abs(np.arange(2 * PATCH_SIDE) - PATCH_SIDE)
    area = np.outer(shared_side, shared_side)
    weight = np.where(area >= LEAST_OVERLAP * PATCH_SIDE**2, 1 / np.maximum(area, 1), 0)
    linked = np.zeros((len(paths), len(paths)), bool)
    for a, b in itertools.combinations(range(len(paths)), 2):
        linked[a, b] = (fft.irfft2(spectra[a] * spectra[b].conj()) * weight).max() > LEAST_CORRELATION
    groups: NDArray[np.int32] = connected_components(linked, directed=False)[1]
    return groups


def measure_rsmas(program: Path, data: Path, work: Path) -> None:
    for code in CARIBBEAN_FOLDERS:
        paths = sorted((data / code).glob("*.jpg"))
        groups = overlap_groups(paths)
        print(f"{code}: {len(paths)} patches in {groups.max() + 1} groups, the largest of {np.bincount(groups).max()}")
        for path, group in zip(paths, groups):
            folder = work / "patches" / code / f"{group:03d}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / path.name).symlink_to(path.resolve())
    run(program, "teach", work / "patches", "--classes", "caribbean", "-o", work / "caribbean.model", timed=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("set", choices=["taglab", "rsmas", "reefsupport"])
    parser.add_argument("data", type=Path, help="VOS_RGB.jpg and VOS_mask.png; species folders; images/ and masks/")
    parser.add_argument("--sampler", type=Path, help="reefsupport: build/teaching_points; otherwise points are random")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if options.set == "taglab":
            measure_taglab(options.program, options.data, Path(work), options.seed)
        elif options.set == "reefsupport":
            measure_few_points(options.program, options.data, Path(work), options.seed, options.sampler)
        else:
            measure_rsmas(options.program, options.data, Path(work))


if __name__ == "__main__":
    main()
