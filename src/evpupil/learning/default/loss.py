"""What the default network is trained to make small."""

import torch
from torch import Tensor
from torch.nn import functional

from evpupil.learning.default.network import GRID, STRIDE, Answer
from evpupil.samples.crops import Crops
from evpupil.tracking.default.detector import OPEN, SHUT


def measurement_loss(answer: Answer, truth: Crops) -> Tensor:
    """The mean over a batch of the errors in all that a `Measurement` holds.

    What a sample does not say, such as the axes of a labelled centre, costs nothing.
    """
    eye, has_shape = truth.scene <= SHUT, truth.ellipse[:, 2].isfinite()
    target = truth.ellipse.nan_to_num() * eye[:, None]
    distance = (answer.ellipse[:, :2] - target[:, :2]).norm(dim=1)
    misshape = (answer.ellipse[:, 2:] - target[:, 2:]).abs().sum(1) * has_shape
    # Clear crops count for more, or the hopeless ones would drown out sub-pixel accuracy.
    clarity = (answer.log_error.detach().exp() + 0.2) ** -0.5

    ticks = torch.arange(GRID, device=target.device) - (GRID - 1) / 2
    along_x, along_y = (-2 * (target[:, :2, None] / STRIDE - ticks) ** 2).softmax(2).unbind(1)
    heat = (along_y[:, :, None] * along_x[:, None]).flatten(1)
    heat_loss = functional.cross_entropy(answer.heat_logits, heat, reduction="none")
    place = clarity * (distance + 5 * misshape) + 0.3 * heat_loss

    per_eye = (
        place * torch.where(truth.scene == OPEN, 1, 0.3)
        + 0.3 * _misjudged(distance + 0.02, answer.log_error)
        + 0.1 * _misjudged(misshape + 0.005, answer.log_shape_error) * has_shape
        + 2 * _entropy(answer.visible_logit, truth.visible)
        + 0.5 * (answer.context - truth.context.nan_to_num()).abs() * has_shape
        + 0.3 * _entropy(answer.inverted_logit, truth.inverted)
        + 0.3 * (answer.roll - truth.roll).square().sum(1)
    )
    return (per_eye * eye).mean() + 2 * functional.cross_entropy(answer.scene_logits, truth.scene)


def _misjudged(error: Tensor, log_expected: Tensor) -> Tensor:
    """Least when the expected error is the mean error."""
    return error.detach() / log_expected.exp() + log_expected


def _entropy(logit: Tensor, share: Tensor) -> Tensor:
    loss = functional.binary_cross_entropy_with_logits(logit, share.nan_to_num(), reduction="none")
    return loss * share.isfinite()
