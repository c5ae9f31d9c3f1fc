"""Pictures with boxes, from COCO, Pascal VOC, YOLO or reefmap's CSV. Needs only Pillow."""

import argparse
import csv
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from PIL import Image, ImageOps

SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"}
YOLO_NAME_FILES = ("classes.txt", "obj.names", "labels.txt")
PICTURE_COLUMNS = ("image", "file", "filename", "picture", "frame")


class Box(NamedTuple):
    """In pixels of the upright picture, from its top-left corner."""

    name: str
    left: float
    top: float
    right: float
    bottom: float


@dataclass
class Sample:
    picture: Path
    boxes: list[Box]


Labels = dict[str, list[Box]]  # by picture_key


def picture_key(name: str) -> str:
    """Frame 12 and the file 000012.jpg are the same picture."""
    path = Path(name.strip().replace("\\", "/"))
    stem = path.stem if path.suffix.lower() in SUFFIXES else path.name
    return str(int(stem)) if stem.isdecimal() else stem


def open_upright(path: Path) -> Image.Image:
    picture = Image.open(path)
    ImageOps.exif_transpose(picture, in_place=True)
    return picture.convert("RGB")


def read_text(path: Path) -> str:
    data = path.read_bytes()
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return data.decode("utf-16")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252")


def read_table(path: Path, one_of: tuple[str, ...]) -> Iterator[dict[str, str]]:
    """The rows below the first line that has one of these columns. Headers are in lower case."""
    lines = read_text(path).splitlines()
    for start, line in enumerate(lines):
        for separator in sorted(",;\t", key=line.count, reverse=True)[:1]:
            header = [cell.strip().lower() for cell in next(csv.reader([line], delimiter=separator), [])]
            if set(header) & set(one_of):
                rows = csv.reader(lines[start + 1 :], delimiter=separator)
                return (dict(zip(header, map(str.strip, row))) for row in rows if "".join(row).strip())
    raise ValueError(f"no header has one of the columns {', '.join(one_of)}")


def read_csv(path: Path) -> Labels:
    labels: Labels = defaultdict(list)
    for row in read_table(path, PICTURE_COLUMNS):
        boxes = labels[picture_key(next((row[column] for column in PICTURE_COLUMNS if column in row), ""))]
        if row["class"]:  # a row without one lists a picture that has no colonies
            x, y, width, height = (float(row[column].replace(",", ".")) for column in ("x", "y", "width", "height"))
            boxes.append(Box(row["class"], x, y, x + width, y + height))
    return labels


def read_coco(path: Path) -> Labels:
    coco = json.loads(read_text(path))
    names = {category["id"]: category["name"] for category in coco["categories"]}
    keys = {image["id"]: picture_key(image["file_name"]) for image in coco["images"]}
    labels: Labels = {key: [] for key in keys.values()}
    for note in coco["annotations"]:
        if not note.get("iscrowd"):
            x, y, width, height = note["bbox"]
            labels[keys[note["image_id"]]].append(Box(names[note["category_id"]], x, y, x + width, y + height))
    return labels


def read_voc(path: Path) -> list[Box]:
    """VOC counts pixels from 1, and includes the last."""
    boxes = []
    for item in ElementTree.parse(path).iterfind("object"):
        left, top, right, bottom = (float(item.findtext(f"bndbox/{k}", "")) for k in ("xmin", "ymin", "xmax", "ymax"))
        boxes.append(Box(item.findtext("name", "").strip(), left - 1, top - 1, right, bottom))
    return boxes


def yolo_names(folder: Path) -> list[str]:
    for path in (place / name for place in (folder, *folder.resolve().parents[:2]) for name in YOLO_NAME_FILES):
        if path.exists():
            return [line.strip() for line in read_text(path).splitlines() if line.strip()]
    raise SystemExit(f"{folder} holds no VOC files, nor a classes.txt that names YOLO's classes, one to a line")


def read_yolo(path: Path, names: list[str], picture: Path) -> list[Box]:
    """Each line has a class, then a centre and a size, or a polygon, in shares of the picture."""
    width, height = open_upright(picture).size
    boxes = []
    for words in filter(None, map(str.split, read_text(path).splitlines())):
        if not re.fullmatch(r"\d+", words[0]) or int(words[0]) >= len(names):
            raise ValueError(f"the class is {words[0]}, but only 0 to {len(names) - 1} have names")
        xs, ys = [float(word) for word in words[1::2]], [float(word) for word in words[2::2]]
        if len(xs) < 2 or len(xs) != len(ys) or max(xs + ys) > 1.5:
            raise ValueError(f"'{' '.join(words)}' is no class and box in shares of the picture")
        if len(xs) == 2:
            xs, ys = ([centre - side / 2, centre + side / 2] for centre, side in (xs, ys))
        boxes.append(Box(names[int(words[0])], min(xs) * width, min(ys) * height, max(xs) * width, max(ys) * height))
    return boxes


def read_labels(source: Path, pictures: dict[str, Path]) -> Labels:
    path = source
    try:
        if not source.is_dir():
            return read_coco(source) if source.suffix.lower() == ".json" else read_csv(source)
        voc = sorted(source.glob("[!.]*.xml"))
        names, labels = [] if voc else yolo_names(source), {}
        for path in voc or sorted(source.glob("[!.]*.txt")):
            if (key := picture_key(path.stem)) in pictures:
                labels[key] = read_voc(path) if voc else read_yolo(path, names, pictures[key])
        return labels
    except KeyError as missing:
        raise SystemExit(f"{path} lacks {missing}") from None
    except (OSError, TypeError, ValueError, ElementTree.ParseError) as fault:
        raise SystemExit(f"{path}: {fault}") from None


def read_set(folder: Path, source: Path) -> list[Sample]:
    """A picture that the labels do not list is left out, since it may hold colonies that nobody boxed."""
    pictures: dict[str, Path] = {}
    for path in sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES):
        if (other := pictures.setdefault(picture_key(path.name), path)) != path:
            raise SystemExit(f"{other} and {path} would share their boxes; rename one")
    samples = []
    for key, boxes in read_labels(source, pictures).items():
        for box in boxes:
            if not (box.name and math.isfinite(sum(box[1:])) and box.right >= box.left and box.bottom >= box.top):
                raise SystemExit(f"{source}: {box} of picture {key} has no name or is inside out")
        if key in pictures:
            samples.append(Sample(pictures[key], boxes))
    if not samples:
        raise SystemExit(f"{source} names none of the {len(pictures)} pictures in {folder}")
    return samples


def add_set_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        type=Path,
        nargs=2,
        action="append",
        required=True,
        metavar=("PICTURES", "LABELS"),
        help="a folder, and a COCO or CSV file or a folder of VOC or YOLO files; may be repeated",
    )


def read_sets(sets: list[list[Path]]) -> list[Sample]:
    return [sample for folder, source in sets for sample in read_set(folder, source)]
