"""What an annotator does beyond tagging: its thresholds, overrides, negation and mapping."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from crmt.errors import CrmtError
from crmt.ontology.index import Index
from crmt.pipeline.mentions import mention_table
from crmt.pipeline.windows import Window
from crmt.sets import choose_sets
from crmt.stages.mapping import MAPPED, IdMapping, read_mappings
from crmt.stages.negation import NEGATED, Negation
from crmt.stages.override_file import Rule, read_rules
from crmt.stages.overrides import Overrides
from crmt.stages.stage import Stage, Tagged
from crmt.text.batch import Batch

MinScore = float | Mapping[str, float] | None
"""One threshold, or several by set or group of sets: `{"all": 0.5, "CL": 0.8}`."""
OverridesSource = str | Path | Sequence[Rule] | None
MappingsSource: TypeAlias = str | Path | pa.Table | None
"""A file, or what was read from it, which can travel to a machine that lacks the file."""


def scores_by_set(min_score: MinScore, sets: Sequence[str], *, owner: str) -> dict[str, float]:
    """The threshold of each set that is given one. A set's own goes before its group's."""
    if min_score is None:
        return {}
    given = min_score if isinstance(min_score, Mapping) else {"all": min_score}
    for score in given.values():
        if not 0 <= score <= 1:
            raise CrmtError(f"min_score is {score}, but scores lie between 0 and 1.")
    groups = [(choose_sets(name, sets, owner=owner), score) for name, score in given.items()]
    widest_first = sorted(groups, key=lambda group: -len(group[0]))
    return {name: score for names, score in widest_first for name in names}


@dataclass(frozen=True)
class Finish:
    """The steps from the sets' mentions to a table of them."""

    overrides: Overrides | None = None
    negation: Negation | None = None
    mapping: IdMapping | None = None

    @classmethod
    def of(
        cls,
        sets: Mapping[str, Index],
        other_sets: Callable[[], Mapping[str, Index]],
        overrides: OverridesSource,
        negation: bool,
        map_to: str | None,
        mappings: MappingsSource,
    ) -> "Finish":
        if mappings is not None and map_to is None:
            raise CrmtError("--mappings needs --map, the prefix of the ids to map to.")
        rules = read_rules(overrides) if isinstance(overrides, str | Path) else overrides
        pairs = read_mappings(mappings) if isinstance(mappings, str | Path) else mappings
        mapping = None
        if map_to is not None:
            # A set that is not in use may still refer to those that are.
            every = {**sets, **(other_sets() if pairs is None else {})}
            mapping = IdMapping(map_to, every.values(), pairs)
        return cls(
            Overrides(rules, sets, other_sets) if rules else None,
            Negation() if negation else None,
            mapping,
        )

    @property
    def stages(self) -> list[Stage]:
        return [self.overrides] if self.overrides else []

    @property
    def fields(self) -> list[pa.Field]:
        """The columns that it adds."""
        return [NEGATED] * bool(self.negation) + [MAPPED] * bool(self.mapping)

    @property
    def fingerprints(self) -> list[tuple[str, str]]:
        return [(name, step.fingerprint) for name, step in vars(self).items() if step]

    def table(self, batch: Batch, sets: dict[str, Tagged], windows: Sequence[Window]) -> pa.Table:
        for stage in self.stages:
            sets = stage(batch, sets)
        table, order = mention_table(batch, sets, windows)
        if self.negation:
            spans = np.concatenate([each.mentions.spans for each in sets.values()])
            table = table.append_column(NEGATED, pa.array(self.negation(batch, spans[order])))
        return self.mapping.apply(table) if self.mapping else table
