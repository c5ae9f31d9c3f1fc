"""Trains a student on masks: a teacher's (training.label) or dense labels. The defaults are the published recipe."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from training import losses
from training.data import Crop, Labelled, best_device, normalise, recolour, size_argument
from training.networks import CORALSCAPES_B5, Mobile, TokenHead, load, open_network, resize_like, save

LOGIT_STRIDE = 4
FEATURE_STRIDE = 16


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    Labelled.add_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a checkpoint, NAME.pt; resumed if it exists")
    parser.add_argument("--student", default=CORALSCAPES_B5, help="mobile, a checkpoint, or a SegFormer")
    parser.add_argument("--classes", type=int, default=0, help="of a new mobile student: highest id plus one")
    parser.add_argument("--size", type=size_argument, default="1260x768")
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--batch", type=int, default=18)
    parser.add_argument("--at-once", type=int, default=2, help="pictures in memory; gradients add up over the batch")
    parser.add_argument("--rate", type=float, default=1e-5, help="of AdamW")
    parser.add_argument("--warm-up", type=int, default=5000)
    parser.add_argument("--cool-down", type=int, default=5000)
    parser.add_argument("--augment", action="store_true", help="crop and recolour, besides flipping")
    parser.add_argument("--mix", action="store_true", help="paste parts of pictures onto each other")
    parser.add_argument("--overlap", type=float, default=0, help="weight of the soft IoU loss")
    parser.add_argument("--teacher", type=Path, help="a folder of training.probe, for a mobile student to imitate")
    parser.add_argument("--save-every", type=int, default=100)
    parser.add_argument("--stop-after", type=int, help="pause at this step")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args(words)
    if arguments.output.suffix != ".pt":
        parser.error(f"the output {arguments.output} must end in .pt")
    return arguments


def rate_share(step: int, steps: int, warm_up: int, cool_down: int) -> float:
    """Rises in a line, stays at 1, and falls in a line."""
    return min(1.0, (step + 1) / max(warm_up, 1), (steps - step) / max(cool_down, 1))


class Examples(torch.utils.data.Dataset[list[Tensor]]):
    """Example i depends on i and the seed alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.data = Labelled.from_arguments(arguments)
        self.paths = self.data.split(held_out=False)

    def __getitem__(self, index: int) -> list[Tensor]:
        options = self.arguments
        epoch, place = divmod(index, len(self.paths))
        path = self.paths[np.random.default_rng([options.seed, 0, epoch]).permutation(len(self.paths))[place]]
        random = np.random.default_rng([options.seed, 1, index])
        crop = Crop.draw(random, 0.55 if options.augment else 1)
        width, height = options.size
        rgb = crop.of_picture(path, options.size)
        ids = crop.of_map(self.data.mask(path), (-(-width // LOGIT_STRIDE), -(-height // LOGIT_STRIDE)), "nearest")
        example = [normalise(recolour(rgb, random) if options.augment else rgb)[0], ids[0, 0].long()]
        if options.teacher:
            tokens = torch.from_numpy(np.load(options.teacher / "features" / f"{path.stem}.npy"))[None]
            example.append(crop.of_map(tokens, (width // FEATURE_STRIDE, height // FEATURE_STRIDE), "bilinear")[0])
        return example


def mix(batch: list[Tensor]) -> list[Tensor]:
    """Pastes blobs, or half of the classes, of each picture onto the next.

    A network then has to judge each place by its own look. Otherwise it calls the sand between corals reef, since that
    is what the rest of the picture shows.
    """
    ids = batch[1]
    count = len(ids)
    blobs = resize_like(torch.randn(count, 1, 4, 5), ids[:, None])[:, 0].to(ids.device) > 0.2
    classes = (torch.rand(count, 256) < 0.5).to(ids.device).gather(1, ids.flatten(1)).view_as(ids)
    kind = torch.rand(count, 1, 1).to(ids.device)
    pasted = torch.where(kind < 0.3, blobs, classes) & (kind < 0.6)
    mixed = [torch.where(pasted, ids, ids.roll(1, 0))]
    for values in [batch[0], *batch[2:]]:
        mixed.append(torch.lerp(values.roll(1, 0), values, resize_like(pasted[:, None].float(), values)))
    return [mixed[1], mixed[0], *mixed[2:]]


def batch_loss(student: nn.Module, teacher: TokenHead | None, batch: list[Tensor], overlap: float) -> Tensor:
    pixels, ids = batch[0].contiguous(memory_format=torch.channels_last), batch[1]
    if teacher is None:
        logits, loss = student(pixels), torch.zeros(())
    elif isinstance(student, Mobile):
        logits, features = student.logits_and_features(pixels)
        loss = losses.imitation(logits, student.imitate(features), teacher(batch[2]), batch[2])
    else:
        raise SystemExit("--teacher needs a mobile student; label the frames with training.label instead")
    if ids.max() >= logits.shape[1]:
        raise SystemExit(f"the masks hold class {int(ids.max())}, but the student has {logits.shape[1]} outputs")
    loss = loss + losses.cross_entropy(logits, ids)
    return loss + overlap * losses.overlap(logits, ids) if overlap else loss


def make_optimiser(student: nn.Module) -> torch.optim.Optimizer:
    """A mobile student's decoder is new, so it learns faster than its pretrained backbone."""
    trained = {name: value for name, value in student.named_parameters() if value.requires_grad}
    slow = {name for name in trained if name.startswith("backbone.")}
    groups = [
        {"params": [value for name, value in trained.items() if name not in slow], "pace": 1.0},
        {"params": [value for name, value in trained.items() if name in slow], "pace": 0.3},
    ]
    return torch.optim.AdamW(groups, fused=True)


def open_teacher(folder: Path) -> TokenHead:
    checkpoint = load(folder / "head.pt")
    head = TokenHead(checkpoint["classes"])
    head.load_state_dict(checkpoint["weights"])
    return head.eval().requires_grad_(False)


def main(words: list[str] | None = None) -> None:
    options = parse(words)
    device, resumed = best_device(), options.output.exists()
    torch.manual_seed(options.seed)
    student, recipe = open_network(str(options.output) if resumed else options.student, options.classes)
    student.to(device).train()
    teacher = open_teacher(options.teacher).to(device) if options.teacher else None
    optimiser, first = make_optimiser(student), 0
    if resumed:
        checkpoint = load(options.output)
        optimiser.load_state_dict(checkpoint["optimiser"])
        first = checkpoint["step"]
        print(f"resuming {options.output} at step {first}")

    last = min(options.steps, options.stop_after or options.steps)
    starts = range(0, options.batch, options.at_once)
    parts = [range(start, min(options.batch, start + options.at_once)) for start in starts]
    order = [[step * options.batch + i for i in part] for step in range(first, last) for part in parts]
    workers = 0 if device.type == "cpu" else 4
    batches = iter(torch.utils.data.DataLoader(Examples(options), batch_sampler=order, num_workers=workers))
    recent = []
    for step in range(first, last):
        torch.manual_seed(options.seed << 32 | step)
        share = rate_share(step, options.steps, options.warm_up, options.cool_down)
        for group in optimiser.param_groups:
            group["lr"] = options.rate * share * group["pace"]
        optimiser.zero_grad()
        for part in parts:
            batch = [tensor.to(device) for tensor in next(batches)]
            loss = batch_loss(student, teacher, mix(batch) if options.mix else batch, options.overlap)
            torch.autograd.backward(loss * len(part) / options.batch)
            recent.append(loss.item())
        optimiser.step()
        if (step + 1) % options.save_every == 0 or step + 1 == last:
            state = {"weights": student.state_dict(), "optimiser": optimiser.state_dict()}
            save(state | {"recipe": recipe, "step": step + 1, "size": options.size}, options.output)
            print(f"step {step + 1}: loss {np.mean(recent):.4f}, {time.process_time():.0f} CPU s", flush=True)
            recent.clear()


if __name__ == "__main__":
    main()
