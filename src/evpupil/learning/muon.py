"""The Muon optimiser (Jordan et al. 2024), for convolutions as well as linear layers.

PyTorch's own takes only two-dimensional parameters, so would need a second optimiser beside it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _SQUARES_MOMENTUM = 0.95, 0.99
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ADAM_RMS = 0.2
"""Updates are scaled to the usual size of Adam's, so that one learning rate serves both kinds."""


class Muon(torch.optim.Optimizer):
    """Steps each weight matrix along its orthogonalised momentum, and the rest as Adam does."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weights in group["params"]:
            gradient, state = weights.grad, self.state[weights]
            if not state:
                state.update(mean=torch.zeros_like(weights), squares=gradient.square())
            state["mean"].lerp_(gradient, 1 - _MOMENTUM)
            if weights.ndim > 1 and len(weights) >= 16:
                ahead = gradient.lerp(state["mean"], _MOMENTUM).flatten(1)
                update = _orthogonalised(ahead) * (_ADAM_RMS * max(ahead.shape) ** 0.5)
                weights.mul_(1 - group["lr"] * group["weight_decay"])
            else:
                state["squares"].lerp_(gradient.square(), 1 - _SQUARES_MOMENTUM)
                update = state["mean"] / (state["squares"].sqrt() + 1e-8)
            weights.sub_(update.reshape(weights.shape), alpha=group["lr"])


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
