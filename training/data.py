"""Pictures with masks, the held-out split, and augmentation."""

import argparse
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

UNLABELLED = 0
PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"}
MEAN = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)

Size = tuple[int, int]  # width, height


def size_argument(text: str) -> Size:
    width, height = text.lower().split("x")
    return int(width), int(height)


def ids_argument(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def list_pictures(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in PICTURE_SUFFIXES)
    if not paths:
        raise SystemExit(f"{folder} holds no pictures")
    return paths


def to_tensor(picture: Image.Image) -> Tensor:
    """1 x 3 x height x width, from 0 to 1."""
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)[None] / 255


def read_picture(path: Path, size: Size | None = None) -> Tensor:
    picture = Image.open(path).convert("RGB")
    return to_tensor(picture.resize(size, Image.Resampling.BILINEAR) if size else picture)


def normalise(rgb: Tensor) -> Tensor:
    return (rgb - MEAN.to(rgb.device)) / DEVIATION.to(rgb.device)


@dataclass
class Labelled:
    """A folder of pictures, and one of masks under the same names."""

    pictures: Path
    masks: Path
    ids: list[int] | None  # the class id of each mask value, where they differ
    hold_out: int  # one picture in this many is never trained on; 0 for none

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> None:
        parser.add_argument("pictures", type=Path)
        parser.add_argument("masks", type=Path, help="NAME.png of class ids; 0 is unlabelled")
        parser.add_argument("--ids", type=ids_argument, help="the class id of mask value 0, 1, 2...")
        parser.add_argument("--hold-out", type=int, default=0, metavar="N", help="keep one picture in N for testing")

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> "Labelled":
        return cls(arguments.pictures, arguments.masks, arguments.ids, arguments.hold_out)

    def split(self, *, held_out: bool) -> list[Path]:
        """A picture's side depends on its name alone, so it keeps it as the folder grows."""

        def is_held_out(path: Path) -> bool:
            return self.hold_out > 0 and zlib.crc32(path.stem.encode()) % self.hold_out == 0

        paths = [path for path in list_pictures(self.pictures) if is_held_out(path) == held_out]
        paths = [path for path in paths if (self.masks / f"{path.stem}.png").exists()]
        if not paths:
            side = "held-out picture (see --hold-out)" if held_out else "picture"
            raise SystemExit(f"no {side} of {self.pictures} has a mask in {self.masks}")
        return paths

    def mask(self, picture: Path) -> Tensor:
        """1 x 1 x height x width class ids."""
        path = self.masks / f"{picture.stem}.png"
        values = np.array(Image.open(path))
        if values.ndim != 2:
            raise SystemExit(f"{path} is in colour; masks hold one class id a pixel")
        if self.ids and values.max() >= len(self.ids):
            raise SystemExit(f"{path} holds the value {values.max()}, but --ids lists only {len(self.ids)} values")
        return torch.from_numpy(np.array(self.ids, np.uint8)[values] if self.ids else values)[None, None]


@dataclass
class Crop:
    """A box in a picture that runs from 0 to 1 each way, perhaps mirrored. Applies alike to maps of any size."""

    left: float = 0
    top: float = 0
    width: float = 1
    height: float = 1
    mirror: bool = False

    @classmethod
    def draw(cls, random: np.random.Generator, least_side: float) -> "Crop":
        side = random.uniform(least_side, 1)
        stretch = (1 - least_side) / 2
        width, height = np.minimum(1, side * np.exp(random.uniform(-stretch, stretch, 2)))
        return cls(random.uniform(0, 1 - width), random.uniform(0, 1 - height), width, height, random.random() < 0.5)

    def of_picture(self, path: Path, size: Size) -> Tensor:
        picture = Image.open(path).convert("RGB")
        width, height = picture.size
        right, bottom = min(1, self.left + self.width), min(1, self.top + self.height)
        box = (self.left * width, self.top * height, right * width, bottom * height)
        rgb = to_tensor(picture.resize(size, Image.Resampling.BILINEAR, box))
        return rgb.flip(3) if self.mirror else rgb

    def of_map(self, values: Tensor, size: Size, mode: str) -> Tensor:
        across = -self.width if self.mirror else self.width
        rows = [[across, 0, 2 * self.left + self.width - 1], [0, self.height, 2 * self.top + self.height - 1]]
        affine = torch.tensor([rows], dtype=torch.float32)
        grid = functional.affine_grid(affine, [1, 1, size[1], size[0]], align_corners=False)
        return functional.grid_sample(values.float(), grid, mode, "border", align_corners=False)


def recolour(rgb: Tensor, random: np.random.Generator) -> Tensor:
    """Another water colour, exposure and haze."""
    gain = torch.tensor(np.exp(random.normal(0, [0.25, 0.08, 0.1]) + random.normal(0, 0.12)), dtype=torch.float32)
    rgb = rgb * gain.view(1, 3, 1, 1)
    rgb = torch.lerp(rgb.mean(1, keepdim=True), rgb, random.uniform(0.6, 1.2))
    return torch.lerp(rgb.mean((2, 3), keepdim=True), rgb, random.uniform(0.65, 1.25)).clamp(0, 1)
