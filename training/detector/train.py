"""Trains a RetinaNet. The defaults are the published recipe. Run the same command again to resume."""

import argparse
import math
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from training.data import Size, best_device, recolour, size_argument, to_tensor
from training.detector.labels import Sample, add_set_argument, open_upright, read_sets
from training.detector.network import SIDE_MULTIPLE, Detector, load

DEFAULTS: dict[str, dict[str, Any]] = {
    "resnet50": dict(size=(1333, 800), crop=0, batch=2, epochs=150, rate=1e-3, decay=1e-5),
    "slim": dict(size=(640, 360), crop=256, batch=8, epochs=20, rate=2e-3, decay=1e-2),
}
MOMENTUM = 0.9
ZOOM = 0.25  # the most by which the logarithm of a picture's size is varied
LEAST_SHOWN = 0.25  # share of a box that a crop must hold for it to count
LEAST_SIDE = 2  # pixels
LONGEST_GRADIENT = 10
WARM_UP, COOL_DOWN = 0.03, 0.6  # shares of the slim variant's steps
STEPS_BETWEEN_SAVES = 100


def draw_example(
    sample: Sample, detector: Detector, crop: int, random: np.random.Generator
) -> tuple[Tensor, dict[str, Tensor]]:
    """The picture, zoomed and perhaps mirrored, with its boxes. With `crop`, a square of that many pixels of it."""
    picture = open_upright(sample.picture)
    whole = np.array(detector.input_size(picture.size)) * math.exp(random.uniform(-ZOOM, ZOOM))
    window = np.minimum(whole, crop or whole).astype(int)
    spare = whole - window
    corner = np.clip(random.uniform(-0.2, 1.2, 2), 0, 1) * spare  # the edges would otherwise be seen seldom
    scale = np.tile(whole / picture.size, 2)
    source = np.minimum(np.r_[corner, corner + window] / scale, np.tile(picture.size, 2))
    size: Size = (int(window[0]), int(window[1]))
    rgb = to_tensor(picture.resize(size, Image.Resampling.BILINEAR, tuple(source)))

    boxes = np.array([box[1:] for box in sample.boxes], float).reshape(-1, 4) * scale - np.tile(corner, 2)
    shown = np.clip(boxes, 0, np.tile(window, 2))
    sides = shown[:, 2:] - shown[:, :2]
    kept = (sides.min(1) >= LEAST_SIDE) & (sides.prod(1) >= LEAST_SHOWN * (boxes[:, 2:] - boxes[:, :2]).prod(1))
    if random.random() < 0.5:
        rgb, shown[:, [0, 2]] = rgb.flip(3), window[0] - shown[:, [2, 0]]
    if random.random() < 0.3:
        rgb = recolour(rgb, random)
    labels = np.array([detector.names.index(box.name) for box in sample.boxes], np.int64)
    return rgb[0], {"boxes": torch.tensor(shown[kept], dtype=torch.float32), "labels": torch.tensor(labels[kept])}


def read_options(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_set_argument(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="NAME.pt")
    parser.add_argument("--variant", choices=list(DEFAULTS), default="resnet50")
    parser.add_argument("--size", type=size_argument, help="pictures get about as many pixels, such as 640x360")
    parser.add_argument("--crop", type=int, help="train on squares of this side; 0 for whole pictures")
    parser.add_argument("--epochs", type=int, help="each draws every picture once")
    parser.add_argument("--batch", type=int)
    parser.add_argument("--rate", type=float)
    parser.add_argument("--decay", type=float)
    parser.add_argument("--random-start", action="store_true", help="do not start from ImageNet's weights")
    parser.add_argument("--stop-after", type=int, metavar="STEPS", help="save and stop, to resume later")
    parser.set_defaults(**DEFAULTS[parser.parse_args(words).variant])
    options = parser.parse_args(words)
    if options.crop % SIDE_MULTIPLE or min(options.epochs, options.batch) < 1:
        parser.error(f"--crop must be a multiple of {SIDE_MULTIPLE}, and --epochs and --batch at least 1")
    return options


def start(options: argparse.Namespace, samples: list[Sample]) -> tuple[Detector, torch.optim.Optimizer, int]:
    """A new detector, or the one in the output file, with its optimiser and the steps that it has had."""
    counts = dict(sorted(Counter(box.name for sample in samples for box in sample.boxes).items()))
    if not counts:
        raise SystemExit("the labels hold no boxes")
    print(f"{len(samples)} pictures; boxes: {counts}")
    torch.manual_seed(0)
    recipe: dict[str, Any] = {"variant": options.variant, "counts": counts, "pixels": math.prod(options.size)}
    if options.output.exists():
        detector, saved = load(options.output)
        if detector.recipe != recipe:
            raise SystemExit(f"{options.output} was trained with other labels or options; choose another name")
    else:
        detector, saved = Detector(**recipe, pretrained=not options.random_start), {}
    detector.to(best_device(), memory_format=torch.channels_last).train()
    weights = [weights for weights in detector.parameters() if weights.requires_grad]
    optimiser: torch.optim.Optimizer = (
        torch.optim.AdamW(weights, options.rate, weight_decay=options.decay, fused=True)
        if options.variant == "slim"
        else torch.optim.SGD(weights, options.rate, MOMENTUM, weight_decay=options.decay)
    )
    if saved:
        optimiser.load_state_dict(saved["optimiser"])
    return detector, optimiser, saved.get("step", 0)


def main(words: list[str] | None = None) -> None:
    options = read_options(words)
    samples = read_sets(options.set)
    detector, optimiser, done = start(options, samples)
    shuffle = np.random.default_rng(0)
    order = np.concatenate([shuffle.permutation(len(samples)) for _ in range(options.epochs)])
    steps, device, losses = math.ceil(len(order) / options.batch), best_device(), []
    last = min(steps, done + (options.stop_after or steps))
    for step in range(done, last):
        if options.variant == "slim":
            share = min(1, (step + 1) / (WARM_UP * steps), (steps - step) / (COOL_DOWN * steps))
            optimiser.param_groups[0]["lr"] = options.rate * share
        random, chosen = np.random.default_rng([1, step]), order[step * options.batch :][: options.batch]
        pictures, targets = zip(*(draw_example(samples[i], detector, options.crop, random) for i in chosen))
        on_device = [{key: value.to(device) for key, value in target.items()} for target in targets]
        parts = detector([picture.to(device) for picture in pictures], on_device)
        loss = parts["class"] + parts["box"]
        if not math.isfinite(loss.item()):
            raise SystemExit(f"the loss is {loss.item()} at step {step}; lower --rate")
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(detector.parameters(), LONGEST_GRADIENT)
        optimiser.step()
        losses.append(loss.item())
        if (step + 1) % STEPS_BETWEEN_SAVES == 0 or step + 1 == last:
            detector.save(options.output, optimiser=optimiser.state_dict(), step=step + 1)
            print(f"step {step + 1} of {steps}: loss {np.mean(losses):.3f}, {time.process_time():.0f} s", flush=True)
            losses.clear()


if __name__ == "__main__":
    main()
