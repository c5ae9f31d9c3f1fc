"""Writes MASt3R as the network for `reefmap map --tracker pointmap`. Its licence forbids commercial use."""

import argparse
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from training.data import Size, size_argument

WEIGHTS = "naver/MASt3R_ViTLarge_BaseDecoder_512_catmlpdpt_metric"
OUTPUTS = ["points", "confidence", "descriptors", "descriptor_confidence"]
OPSET, SIDE_MULTIPLE = 17, 16
TOLERANCE = 0.01  # of each output's own size


class TwoViews(nn.Module):
    """MASt3R with both pictures in one input, and both pictures' results in each output."""

    def __init__(self, mast3r: nn.Module, width: int, height: int) -> None:
        super().__init__()
        self.mast3r, self.shape = mast3r, torch.tensor([[height, width]])

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        views = (dict(img=pictures[i : i + 1], true_shape=self.shape, instance=[str(i)]) for i in range(2))
        first, second = self.mast3r(*views)
        points = torch.cat([first["pts3d"], second["pts3d_in_other_view"]])
        return points, *(torch.cat([first[name], second[name]]) for name in ("conf", "desc", "desc_conf"))


def open_mast3r(source: Path, weights: str) -> nn.Module:
    if not (source / "mast3r/model.py").exists():
        raise SystemExit(
            f"{source} does not hold MASt3R's code. Name its folder with --source, or fetch it:\n"
            f"    git clone --recursive https://github.com/naver/mast3r {source}"
        )
    sys.path.insert(0, str(source))
    sys.modules["models.curope"] = None  # type: ignore[assignment]  # a compiled kernel cannot be exported
    from mast3r.model import AsymmetricMASt3R

    torch.serialization.add_safe_globals([argparse.Namespace])  # a checkpoint holds its training options
    return AsymmetricMASt3R.from_pretrained(weights, patch_embed_cls="PatchEmbedDust3R", landscape_only=False)


def expm1(values: Tensor) -> Tensor:
    return values.exp() - 1


def cartesian_prod(rows: Tensor, columns: Tensor) -> Tensor:
    return torch.stack(torch.meshgrid(rows, columns, indexing="ij"), -1).flatten(0, 1)


def trace(network: nn.Module, width: int, height: int, path: Path) -> tuple[Tensor, tuple[Tensor, ...]]:
    """Returns pictures to check the file with, and what PyTorch makes of them."""
    both, pictures = TwoViews(network, width, height).eval(), torch.rand(2, 3, height, width) * 2 - 1
    warnings.simplefilter("ignore", torch.jit.TracerWarning)  # the size is fixed, and the result is checked
    with torch.no_grad():
        expected = both(pictures)
    with torch.no_grad(), mock.patch.multiple(torch, expm1=expm1, cartesian_prod=cartesian_prod):  # ONNX lacks these
        torch.onnx.export(
            both,
            (torch.zeros_like(pictures),),
            str(path),
            input_names=["pictures"],
            output_names=OUTPUTS,
            opset_version=OPSET,
            dynamo=False,
        )
    return pictures, expected


def check(path: Path, pictures: Tensor, expected: tuple[Tensor, ...]) -> None:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    for name, found, wanted in zip(OUTPUTS, session.run(OUTPUTS, {"pictures": pictures.numpy()}), expected):
        miss = np.linalg.norm(found - wanted.numpy()) / np.linalg.norm(wanted.numpy())
        if not miss < TOLERANCE:
            raise SystemExit(f"Nothing was written: the exported {name} differ from PyTorch's by {miss:.1%}.")


def export(open_network: Callable[[], nn.Module], width: int, height: int, output: Path) -> None:
    """ONNX holds at most 2 GB in a file, so large weights go beside it. Only one copy of them is kept at a time."""
    with tempfile.TemporaryDirectory(dir=output.parent) as traced, tempfile.TemporaryDirectory(dir=traced) as packed:
        loose, whole = Path(traced, "loose.onnx"), Path(packed, output.name)
        pictures, expected = trace(open_network(), width, height, loose)
        onnx.save(
            onnx.load(loose), whole, save_as_external_data=True, location=f"{output.name}.data", size_threshold=1 << 16
        )
        check(whole, pictures, expected)
        for file in sorted(Path(packed).iterdir(), reverse=True):
            file.chmod(loose.stat().st_mode)  # onnx keeps the weights from other users
            file.replace(output.with_name(file.name))


def network_size(text: str) -> Size:
    width, height = size_argument(text)
    if min(width, height) < 2 * SIDE_MULTIPLE or width % SIDE_MULTIPLE or height % SIDE_MULTIPLE:
        raise argparse.ArgumentTypeError(f"{text}: both sides must be multiples of {SIDE_MULTIPLE}, as in 512x288")
    return width, height


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, help="NAME.onnx; NAME.onnx.data goes beside it")
    parser.add_argument("--source", type=Path, default=Path("out/mast3r"), help="MASt3R's code (default: %(default)s)")
    parser.add_argument("--weights", default=WEIGHTS, help="a hub name, a folder or a .pth file (default: %(default)s)")
    parser.add_argument("--size", type=network_size, default="512x288", help="512x288 for 16:9, 512x384 for 4:3")
    options = parser.parse_args()
    if not options.output.parent.is_dir():
        parser.error(f"there is no folder {options.output.parent}")
    export(lambda: open_mast3r(options.source, options.weights), options.size[0], options.size[1], options.output)


if __name__ == "__main__":
    main()
