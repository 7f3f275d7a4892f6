"""A linear-chain CRF over the network's scores, with no loop over time steps.

Each step is a matrix of scores from tag to tag. Neighbours are merged in pairs until one is left,
which takes a logarithmic number of rounds. Summing over paths gives the partition function, whose
gradient is the marginals. Taking the best gives a score whose gradient marks the Viterbi path.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from crmt.components.tags import TAGS

_IMPOSSIBLE = -1e4


def _best(scores: Tensor, dim: int) -> Tensor:
    # Not `amax`, whose gradient is shared between ties.
    return scores.max(dim).values


class CrfLayer(nn.Module):
    """Scores are by time step, sentence and tag."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Parameter(torch.zeros(len(TAGS)))
        self.moves = nn.Parameter(torch.zeros(len(TAGS), len(TAGS)))

    def loss(self, scores: Tensor, tags: Tensor, is_real: Tensor) -> Tensor:
        """The negative log-likelihood, summed over the sentences."""
        steps = self._steps(scores, is_real)
        before = torch.cat([tags[:1], tags[:-1]])
        gold = steps.flatten(2).gather(2, (before * len(TAGS) + tags)[..., None])[..., 0]
        return _over_paths(steps, torch.logsumexp) - (gold * is_real).sum()

    def decode(self, scores: Tensor, is_real: Tensor) -> tuple[Tensor, Tensor]:
        """The best path, and each token's probability of each tag."""
        with torch.enable_grad():
            scores = scores.detach().requires_grad_()
            path, marginals = (
                torch.autograd.grad(_over_paths(self._steps(scores, is_real), merge), scores)[0]
                for merge in (_best, torch.logsumexp)
            )
        return path.argmax(-1), marginals

    def _steps(self, scores: Tensor, is_real: Tensor) -> Tensor:
        first = (scores[:1, :, None] + self.first).expand(-1, -1, len(TAGS), -1)
        steps = torch.cat([first, scores[1:, :, None] + self.moves])
        stay = (1 - torch.eye(len(TAGS), device=scores.device)) * _IMPOSSIBLE
        return torch.where(is_real[..., None, None], steps, stay)


def _over_paths(steps: Tensor, merge: Callable[[Tensor, int], Tensor]) -> Tensor:
    # With sentences innermost, a CPU's vector units are kept full.
    steps = steps.permute(0, 2, 3, 1).contiguous()
    while len(steps) > 1:
        paired, odd_one = torch.split(steps, [len(steps) // 2 * 2, len(steps) % 2])
        earlier, later = torch.unflatten(paired, 0, (-1, 2)).unbind(1)
        steps = torch.cat([merge(earlier[:, :, :, None] + later[:, None], 2), odd_one])
    return merge(steps[0, 0], 0).sum()
