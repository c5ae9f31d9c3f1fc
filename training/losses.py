"""What training minimises. Pixels of class 0 are unlabelled and count for nothing."""

from torch import Tensor
from torch.nn import functional

from training.data import UNLABELLED
from training.networks import resize_like


def cross_entropy(logits: Tensor, ids: Tensor) -> Tensor:
    total = functional.cross_entropy(logits, ids, ignore_index=UNLABELLED, reduction="sum")
    return total / (ids != UNLABELLED).sum().clamp(min=1)


def overlap(logits: Tensor, ids: Tensor) -> Tensor:
    """One minus the soft IoU, averaged over the classes present, so that rare ones weigh as much as common ones."""
    truth = functional.one_hot(ids, logits.shape[1]).permute(0, 3, 1, 2)[:, 1:]
    chances = logits.softmax(1)[:, 1:] * (ids != UNLABELLED)[:, None]
    both, area = (chances * truth).sum((0, 2, 3)), truth.sum((0, 2, 3))
    missed = 1 - both / (chances.sum((0, 2, 3)) + area - both + 1)
    return (missed * (area > 0)).sum() / (area > 0).sum().clamp(min=1)


def imitation(logits: Tensor, features: Tensor, teacher_logits: Tensor, teacher_features: Tensor) -> Tensor:
    """Distance from a teacher's soft labels and from the directions of its features."""
    soft = functional.cross_entropy(logits, resize_like(teacher_logits, logits).softmax(1))
    unlike = 1 - functional.cosine_similarity(features, resize_like(teacher_features, features)).mean()
    return 0.5 * soft + 3 * unlike
