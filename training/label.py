"""A teacher labels the frames of videos with overlapping windows, for training.train. The defaults are the published
recipe. Run again, it carries on where it stopped."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from training.data import best_device, list_pictures, normalise, read_picture
from training.networks import CORALSCAPES_B5, open_network, resize_like


def window_starts(length: int, window: int) -> list[int]:
    """As few windows as cover the length, spread evenly: two each way on a 1080p frame."""
    return [round(start) for start in np.linspace(0, max(0, length - window), -(-length // window))]


def label_picture(teacher: nn.Module, pixels: Tensor, window: int) -> Tensor:
    """Height x width class ids, from the sum of the windows' logits."""
    height, width = pixels.shape[2:]
    total = torch.zeros(())
    for top in window_starts(height, window):
        for left in window_starts(width, window):
            part = pixels[:, :, top : top + window, left : left + window]
            logits = resize_like(teacher(part), part)[0]
            total = total if total.ndim else logits.new_zeros(len(logits), height, width)
            total[:, top : top + window, left : left + window] += logits
    return torch.from_numpy(total.cpu().numpy().argmax(0).astype(np.uint8))


def extract_frames(video: Path, folder: Path, rate: float) -> None:
    """Frames are at most 1080 pixels high, and appear only once all are there."""
    if (folder / f"{video.stem}-000001.jpg").exists():
        return
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        filters = f"fps={rate},scale=-2:'min(1080,ih)'"
        command = ["ffmpeg", "-v", "error", "-i", str(video.resolve()), "-vf", filters, "-q:v", "2", "%06d.jpg"]
        if subprocess.run(command, cwd=scratch, check=False).returncode:
            raise SystemExit(f"ffmpeg cannot read {video}")
        for path in sorted(Path(scratch).iterdir(), reverse=True):
            path.replace(folder / f"{video.stem}-{path.name}")


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("videos", type=Path, nargs="*", help="none labels the pictures already in OUTPUT/pictures")
    parser.add_argument("-o", "--output", type=Path, required=True, help="gets pictures/ and masks/")
    parser.add_argument("--teacher", default=CORALSCAPES_B5, help="a checkpoint, or a SegFormer's hub name or folder")
    parser.add_argument("--window", type=int, default=1024)
    parser.add_argument("--rate", type=float, default=1, help="frames a second")
    options = parser.parse_args(words)
    if len({video.stem for video in options.videos}) < len(options.videos):
        parser.error("two of the videos have the same name; rename one")
    pictures, masks = options.output / "pictures", options.output / "masks"
    for folder in (pictures, masks):
        folder.mkdir(parents=True, exist_ok=True)
    for video in options.videos:
        extract_frames(video, pictures, options.rate)

    device = best_device()
    teacher = open_network(options.teacher)[0].eval().to(device)
    for path in list_pictures(pictures):
        mask, partial = masks / f"{path.stem}.png", masks / f"{path.stem}.partial"
        if mask.exists():
            continue
        with torch.inference_mode():
            ids = label_picture(teacher, normalise(read_picture(path)).to(device), options.window)
        Image.fromarray(ids.numpy()).save(partial, "PNG")
        partial.replace(mask)
        print(mask, flush=True)


if __name__ == "__main__":
    main()
