from dataclasses import replace

import pytest
import torch
from torchvision.ops import sigmoid_focal_loss

from evpupil.learning.losses import boundary_loss, compound_loss, focal_loss
from evpupil.learning.settings import LossSettings

OUTSIDE = ((torch.arange(20.0) - 10).abs() - 2).clamp(min=0).expand(3, 8, 20)
TARGET = (OUTSIDE == 0).float()
LOGITS = 3 * torch.randn(3, 8, 20, generator=torch.Generator().manual_seed(0))
ONES = torch.ones(3)


@pytest.mark.parametrize(("gamma", "alpha"), [(2, 0.25), (0, 0.5), (0.5, 0.9)])
def test_the_focal_loss_is_torchvisions(gamma, alpha):
    expected = sigmoid_focal_loss(LOGITS, TARGET, alpha, gamma).mean((1, 2))
    torch.testing.assert_close(focal_loss(LOGITS, TARGET, gamma, alpha), expected)


def test_a_stray_pixel_costs_more_the_further_out_it_lies():
    probability = TARGET.clone()
    probability[1, 0, 13] = probability[2, 0, 19] = 1
    right, near, far = boundary_loss(probability, TARGET, OUTSIDE)
    assert 0 == right < near < far


def test_a_perfect_answer_costs_nothing():
    assert compound_loss(40 * TARGET - 20, OUTSIDE, ONES, LossSettings()).max() < 1e-5


def test_confidence_weighs_each_sample_alone():
    logits, confidence = LOGITS.clone().requires_grad_(), torch.tensor([0, 0.5, 1])
    loss = compound_loss(logits, OUTSIDE, confidence, LossSettings())
    plain = compound_loss(LOGITS, OUTSIDE, confidence, LossSettings(confidence_weighting=False))
    torch.testing.assert_close(loss, confidence * plain)
    loss.mean().backward()
    assert not logits.grad[0].any() and logits.grad[1].any()


def test_the_terms_switch_off_one_by_one():
    def without(**weights):
        return compound_loss(LOGITS, OUTSIDE, ONES, replace(LossSettings(), **weights))

    terms = [without() - without(**{f"{n}_weight": 0}) for n in ("dice", "focal", "boundary")]
    assert all((term > 0).all() for term in terms)
    torch.testing.assert_close(sum(terms), without())
