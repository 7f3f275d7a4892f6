"""Training a translation linker for each ontology, each in an actor of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from crmt.baselines.boguslav.translation.settings import TranslationSettings
from crmt.distributed.resources import GIB
from crmt.distributed.training import ActorExecutor, Reservations
from crmt.errors import CrmtError
from crmt.recipes.recipe import Recipe
from crmt.scoring.tables import aligned
from crmt.training.set_training import Cost, Trained


def with_translation(recipe: Recipe, preset: str | None) -> Recipe:
    """The recipe's detector, and a translation linker that keeps any settings of its own."""
    if recipe.detector is None:
        raise CrmtError(
            "this recipe tags ids directly, so it can take no linker. Give one with a detector, "
            "such as crf-nmt."
        )
    own: dict[str, Any] = {"name": "translation"}
    if isinstance(recipe.linker, TranslationSettings):
        own["preset"] = recipe.linker.preset
        defaults = TranslationSettings.model_validate(own).model_dump()
        own |= {name: value for name, value in recipe.linker if value != defaults[name]}
    linker = TranslationSettings.model_validate(own | ({"preset": preset} if preset else {}))
    return recipe.model_copy(update={"linker": linker})


@dataclass(frozen=True)
class Ledger:
    """An executor that notes what each set cost, so that this is known even if another fails."""

    executor: ActorExecutor
    reservations: Reservations
    costs: list[Cost] = field(default_factory=list)

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        for result in self.executor.map(function, items):
            if isinstance(result, Trained):
                self.costs.append(result.cost)
            yield result

    def table(self) -> str:
        rows = [
            ["", "", "", "Memory, GiB", "", "", "", "CPU"],
            ["Set", "CPUs", "GPUs", "estimate", "reserved", "peak", "Seconds", "seconds"],
        ]
        for name, seconds, cpu_seconds, peak in sorted(self.costs, key=lambda c: -c.peak_memory):
            needs = self.executor.reserved[name]
            estimate = self.reservations.estimates.of(self.reservations.recipe, name)
            shares = [f"{each:g}" for each in (needs.cpus, needs.gpus)]
            memory = [f"{each / GIB:.2f}" for each in (estimate, needs.memory, peak)]
            rows.append([name, *shares, *memory, f"{seconds:.0f}", f"{cpu_seconds:.0f}"])
        return aligned(rows)
