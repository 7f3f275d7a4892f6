"""RMSProp whose step costs only the embeddings that the batch used."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MEMORY = 0.9
_EPSILON = 1e-7


class SparseRmsProp(torch.optim.Optimizer):
    """The same steps as `torch.optim.RMSprop`, which refuses sparse gradients.

    A row with no gradient does not move. Its mean square only fades, and that can wait until the
    row is next used.
    """

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        super().__init__(parameters, {"lr": learning_rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weights in group["params"]:
            state, gradient = self.state[weights], weights.grad
            if not state:
                state["squares"] = torch.zeros_like(weights)
            if gradient.is_sparse:
                _step_rows(weights, gradient.coalesce(), state, group["lr"])
            else:
                spread = _spread(state["squares"].mul_(_MEMORY), gradient)
                weights.addcdiv_(gradient, spread, value=-group["lr"])


def _step_rows(weights: Tensor, gradient: Tensor, state: dict[str, Tensor], rate: float) -> None:
    rows, values = gradient.indices()[0], gradient.values()
    if "idle_steps" not in state:
        state["idle_steps"] = weights.new_zeros(len(weights))
    idle_steps = state["idle_steps"].add_(1)
    # Fading stops short of subnormal numbers, which are slow.
    fading = _MEMORY ** idle_steps.index_select(0, rows).clamp_(max=300)
    squares = state["squares"].index_select(0, rows).mul_(fading[:, None])
    weights.index_add_(0, rows, values / _spread(squares, values), alpha=-rate)
    state["squares"].index_copy_(0, rows, squares)
    idle_steps.index_fill_(0, rows, 0)


def _spread(faded_squares: Tensor, gradient: Tensor) -> Tensor:
    """Add the gradient to the mean squares, and give their square roots."""
    return faded_squares.addcmul_(gradient, gradient, value=1 - _MEMORY).sqrt().add_(_EPSILON)
