"""torchvision's RetinaNet, as published and in a slim form, and its checkpoints."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import timm
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.retinanet import RetinaNet, RetinaNetHead
from torchvision.models.detection.transform import GeneralizedRCNNTransform
from torchvision.ops import FeaturePyramidNetwork, box_area, nms
from torchvision.ops.feature_pyramid_network import LastLevelP6P7

from training.data import DEVIATION, MEAN, Size, to_tensor

CHECKPOINT_VERSION = 1
SIDE_MULTIPLE = 32
FINEST_STRIDE = 8
FOCUS = 2  # the focal loss's gamma
SMOOTH_WITHIN = 1 / 9  # anchor sides: smaller errors of a box count as squares
RIVAL_OVERLAP = 0.7  # boxes of two classes with a greater IoU are one colony


@dataclass(frozen=True)
class Variant:
    backbone: str  # timm's name, on the hub
    width: int  # of the pyramid and the subnets
    depth: int  # of each subnet
    anchor_sides: tuple[tuple[int, ...], ...]  # pixels, at each level
    alpha: float  # the focal loss's, for a class of average frequency


VARIANTS = {
    "resnet50": Variant(
        "resnet50.a1_in1k",
        256,
        4,
        tuple(tuple(int(side * 2 ** (i / 3)) for i in range(3)) for side in (32, 64, 128, 256, 512)),
        0.25,
    ),
    "slim": Variant("mobilenetv4_conv_small.e2400_r224_in1k", 48, 2, ((18, 28), (44, 68), (106, 166)), 0.5),
}
ANCHOR_SHAPES = (0.5, 1.0, 2.0)  # height over width


class Pyramid(nn.Module):
    """An ImageNet network, frozen up to stride 4, under a feature pyramid that starts at stride 8."""

    def __init__(self, variant: Variant, *, pretrained: bool) -> None:
        super().__init__()
        body: Any = timm.create_model(variant.backbone, pretrained=pretrained)
        self.out_channels = width = variant.width
        if variant == VARIANTS["slim"]:
            stem, stages = [body.conv_stem, body.bn1, body.blocks[0]], body.blocks[1:4]
            self.pyramid = FeaturePyramidNetwork([64, 96, 128], width)
            for lateral in self.pyramid.inner_blocks:
                nn.init.normal_(lateral[0].weight, std=0.02)
        else:
            timm.layers.freeze_batch_norm_2d(body)  # its batches are too small for statistics
            stem = [body.conv1, body.bn1, body.act1, body.maxpool, body.layer1]
            stages = [body.layer2, body.layer3, body.layer4]
            self.pyramid = FeaturePyramidNetwork([512, 1024, 2048], width, LastLevelP6P7(2048, width))
            for weights in self.pyramid.parameters():
                nn.init.normal_(weights, std=0.01 if weights.dim() > 1 else 0)
        self.stem, self.stages = nn.Sequential(*stem).requires_grad_(False), nn.ModuleList(stages)

    def train(self, mode: bool = True) -> "Pyramid":
        super().train(mode)
        self.stem.eval()
        return self

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        features = self.stem(pixels.contiguous(memory_format=torch.channels_last) if self.training else pixels)
        levels = {}
        for level, stage in enumerate(self.stages):
            levels[str(level)] = features = stage(features)
        return self.pyramid(levels)


class Anchors(AnchorGenerator):
    """At the true strides. torchvision's are side // cells, which drift where a stride does not divide the side."""

    def grid_anchors(self, grid_sizes: list[list[int]], strides: list[list[Tensor]]) -> list[Tensor]:
        return super().grid_anchors(grid_sizes, [[FINEST_STRIDE << level] * 2 for level in range(len(strides))])


class KeptSize(GeneralizedRCNNTransform):
    """Normalises and pads. Pictures are resized beforehand, to the size that reefmap will give them."""

    def resize(self, image: Tensor, target: Any = None) -> tuple[Tensor, Any]:
        return image, target


def class_alphas(counts: list[int], usual: float) -> Tensor:
    """The odds alpha / (1 - alpha) of each class are in inverse proportion to its frequency."""
    boxes = torch.tensor(counts, dtype=torch.float32)
    odds = usual / (1 - usual) * boxes.mean() / boxes
    return odds / (1 + odds)


class Head(RetinaNetHead):
    """The subnets, with an alpha for each class and the smooth L1 loss."""

    def __init__(self, variant: Variant, counts: list[int]) -> None:
        super().__init__(variant.width, len(ANCHOR_SHAPES) * len(variant.anchor_sides[0]), len(counts))
        self.register_buffer("alphas", class_alphas(counts, variant.alpha))
        for subnet in (self.classification_head, self.regression_head):
            if variant.depth < len(subnet.conv):
                subnet.conv = subnet.conv[: variant.depth]
                for block in subnet.conv:  # narrow layers from N(0, 0.01) would pass almost nothing on
                    nn.init.kaiming_normal_(block[0].weight)

    def compute_loss(
        self, targets: list[dict[str, Tensor]], outputs: dict[str, Tensor], anchors: list[Tensor], matches: list[Tensor]
    ) -> dict[str, Tensor]:
        """An anchor's match is the index of its box, -1 for background, or -2 if it is in doubt."""
        logits, matched = outputs["cls_logits"], torch.stack(matches)
        pictures, places = torch.where(matched >= 0)
        labels, boxes = (
            torch.cat([target[key][match[match >= 0]] for target, match in zip(targets, matches)])
            for key in ("labels", "boxes")
        )
        wanted = torch.zeros_like(logits, dtype=torch.bool)
        wanted[pictures, places, labels] = True
        wrong = torch.where(wanted, -logits, logits)
        weights = torch.where(wanted, self.alphas, 1 - self.alphas) * (matched >= -1)[..., None]
        focal = (weights * wrong.sigmoid() ** FOCUS * functional.softplus(wrong)).sum()
        offsets = self.regression_head.box_coder.encode_single(boxes, anchors[0][places])
        given = outputs["bbox_regression"][pictures, places]
        smooth = functional.smooth_l1_loss(given, offsets, reduction="sum", beta=SMOOTH_WITHIN)
        return {"class": focal / max(1, len(places)), "box": smooth / max(1, len(places))}


class Detector(RetinaNet):
    """`counts` has the training boxes of each class, by name. Pictures are resized to about `pixels` in all."""

    def __init__(self, variant: str, counts: dict[str, int], pixels: int, *, pretrained: bool) -> None:
        form = VARIANTS[variant]
        super().__init__(
            Pyramid(form, pretrained=pretrained),
            len(counts),
            anchor_generator=Anchors(form.anchor_sides, (ANCHOR_SHAPES,) * len(form.anchor_sides)),
            head=Head(form, list(counts.values())),
        )
        self.transform = KeptSize(0, 0, MEAN.flatten().tolist(), DEVIATION.flatten().tolist())
        self.recipe = {"variant": variant, "counts": counts, "pixels": pixels}
        self.names, self.pixels = list(counts), pixels

    def input_size(self, size: Size) -> Size:
        scale = math.sqrt(self.pixels / size[0] / size[1])
        width, height = (SIDE_MULTIPLE * max(1, int(scale * side / SIDE_MULTIPLE + 0.5)) for side in size)
        return width, height

    @torch.no_grad()
    def detect(self, picture: Image.Image) -> dict[str, Tensor]:
        """The boxes (in the picture's pixels), scores and labels, best first."""
        size = self.input_size(picture.size)
        rgb = to_tensor(picture.resize(size, Image.Resampling.BILINEAR))[0]
        found = {key: value.cpu() for key, value in self([rgb.to(self.head.alphas.device)])[0].items()}
        kept = nms(found["boxes"], found["scores"], RIVAL_OVERLAP)
        kept = kept[box_area(found["boxes"][kept]) > 0]
        found["boxes"] *= (torch.tensor(picture.size) / torch.tensor(size)).repeat(2)
        return {key: value[kept] for key, value in found.items()}

    def save(self, path: Path, **progress: Any) -> None:
        partial = path.with_name(path.name + ".partial")
        torch.save(
            {"version": CHECKPOINT_VERSION, "recipe": self.recipe, "weights": self.state_dict(), **progress}, partial
        )
        partial.replace(path)


def load(path: Path) -> tuple[Detector, dict[str, Any]]:
    """The detector, ready to detect, and all that its checkpoint holds."""
    saved = torch.load(path, map_location="cpu", weights_only=True)
    if saved.get("version") != CHECKPOINT_VERSION or "recipe" not in saved:
        raise SystemExit(f"{path} is no checkpoint of training.detector.train at version {CHECKPOINT_VERSION}")
    detector = Detector(**saved["recipe"], pretrained=False)
    detector.load_state_dict(saved["weights"])
    return detector.eval(), saved
