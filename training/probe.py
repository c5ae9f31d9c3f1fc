"""Makes a teacher for training.train: DINOv2's features of every picture, and a head fitted to their masks."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from training import evaluate, losses
from training.data import (
    Crop,
    Labelled,
    Size,
    best_device,
    ids_argument,
    list_pictures,
    normalise,
    read_picture,
    size_argument,
)
from training.networks import DINO, DINO_PATCH, TokenHead, save

BATCH = 16
RATE = 4e-3


def store_features(pictures: list[Path], folder: Path, size: Size) -> None:
    """NAME.npy, channels x rows x columns. Pictures that have one already are passed over."""
    missing = [path for path in pictures if not (folder / f"{path.stem}.npy").exists()]
    if not missing:
        return
    from transformers import AutoModel

    folder.mkdir(parents=True, exist_ok=True)
    device = best_device()
    dino = AutoModel.from_pretrained(DINO).eval().to(device)
    for path in missing:
        with torch.inference_mode():
            tokens = dino(normalise(read_picture(path, size)).to(device)).last_hidden_state[0, 1:]
        partial = folder / "partial.tmp"
        with partial.open("wb") as file:
            np.save(file, tokens.T.reshape(-1, size[1] // DINO_PATCH, size[0] // DINO_PATCH).half().cpu().numpy())
        partial.replace(folder / f"{path.stem}.npy")


def fit_head(tokens: Tensor, ids: Tensor, classes: int, epochs: int) -> TokenHead:
    torch.manual_seed(0)
    head = TokenHead(classes)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(ids)).chunk(max(1, len(ids) // BATCH))]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=len(batches))
    for step, batch in enumerate(batches):
        sides = [-1] if step % 2 else []
        logits, truth = head(tokens[batch].flip(sides).float()), ids[batch].flip(sides)
        optimiser.zero_grad()
        torch.autograd.backward(losses.cross_entropy(logits, truth) + losses.overlap(logits, truth))
        optimiser.step()
        schedule.step()
    return head.eval()


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Labelled.add_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder")
    parser.add_argument("--classes", type=int, required=True, help="the highest class id plus one")
    parser.add_argument("--size", type=size_argument, default="336x252", help="multiples of 14")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--merge", type=ids_argument, help="also score with these ids as one class")
    options = parser.parse_args(words)
    data = Labelled.from_arguments(options)
    store_features(list_pictures(data.pictures), options.output / "features", options.size)

    def tokens_of(path: Path) -> Tensor:
        return torch.from_numpy(np.load(options.output / "features" / f"{path.stem}.npy"))[None]

    paths = data.split(held_out=False)
    tokens = torch.cat([tokens_of(path) for path in paths])
    grid = (2 * tokens.shape[3], 2 * tokens.shape[2])
    ids = torch.cat([Crop().of_map(data.mask(path), grid, "nearest")[0].long() for path in paths])
    head = fit_head(tokens, ids, options.classes, options.epochs)
    save({"classes": options.classes, "weights": head.state_dict()}, options.output / "head.pt")
    if data.hold_out:
        evaluate.report(evaluate.confusion(data, lambda path: head(tokens_of(path).float())), options.merge)


if __name__ == "__main__":
    main()
