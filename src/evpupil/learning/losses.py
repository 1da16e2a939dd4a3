"""Segmentation losses, one value per sample, so that each sample can have its own weight."""

import torch
from torch import Tensor
from torch.nn import functional

from evpupil.learning.settings import LossSettings

_PIXELS = (1, 2)


def dice_loss(probability: Tensor, target: Tensor) -> Tensor:
    """One minus the soft Dice coefficient, from maps (batch, height, width)."""
    overlap = (probability * target).sum(_PIXELS)
    return 1 - (2 * overlap + 1) / (probability.sum(_PIXELS) + target.sum(_PIXELS) + 1)


def focal_loss(logits: Tensor, target: Tensor, gamma: float, alpha: float) -> Tensor:
    """Cross-entropy in which pixels that are already right count for little (Lin et al. 2017)."""
    margin = logits * (1 - 2 * target)  # Positive where the answer is wrong.
    # In logarithms, as the gradient of a power below 1 is infinite at a probability of 0.
    focus = torch.exp(gamma * functional.logsigmoid(margin))
    weight = (1 - alpha) + (2 * alpha - 1) * target
    return (weight * focus * functional.softplus(margin)).mean(_PIXELS)


def boundary_loss(probability: Tensor, target: Tensor, outside_px: Tensor) -> Tensor:
    """How far the prediction strays: its mean of log(1 + the distance outside the donut).

    The thesis gives neither the map's sign nor its scale. This one is never negative, and is
    divided as Dice is, so it weighs the same on a crop as on the whole sensor.
    """
    strayed = (probability * outside_px.log1p()).sum(_PIXELS)
    return strayed / (probability.sum(_PIXELS) + target.sum(_PIXELS) + 1)


def compound_loss(
    logits: Tensor, outside_px: Tensor, confidence: Tensor, settings: LossSettings
) -> Tensor:
    """PupilUNet's loss for each sample (equation 3.2).

    Args:
        logits: (batch, height, width).
        outside_px: Each pixel's distance from the donut, 0 on it; the same shape.
        confidence: (batch,). A sample of confidence 0 gives no gradient.
    """
    logits = logits.float()
    probability, target = logits.sigmoid(), (outside_px == 0).float()
    focal = focal_loss(logits, target, settings.focal_gamma, settings.focal_alpha)
    loss = (
        settings.dice_weight * dice_loss(probability, target)
        + settings.focal_weight * focal
        + settings.boundary_weight * boundary_loss(probability, target, outside_px)
    )
    return loss * confidence if settings.confidence_weighting else loss
