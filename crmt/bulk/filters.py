"""Which of a piece's documents and mentions a view shows."""

import logging
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.bulk.latest import Mask
from crmt.jit.types import Ints

if TYPE_CHECKING:
    from crmt.stages.overrides import Overrides

logger = logging.getLogger(__name__)

ConceptIds = Mapping[str, pa.Array]
"""By set."""

_RETRACTED = r'"publication_types":\[[^]]*"Retracted Publication"'


@dataclass(frozen=True)
class Filters:
    """`CurrentView` explains the fields."""

    sets: Sequence[str]
    min_scores: Mapping[str, float]
    years: tuple[int | None, int | None]
    concepts: ConceptIds
    all_of: Sequence[ConceptIds]
    retracted: bool
    negated: bool
    overrides: "Overrides | None"
    _warned: threading.Lock = field(default_factory=threading.Lock)

    @property
    def document_columns(self) -> list[str]:
        return ["row", "year", "error", *([] if self.retracted else ["metadata"])]

    @property
    def mention_columns(self) -> list[str]:
        columns = [] if self.negated else ["negated"]
        columns += ["score"] if self.min_scores else []
        return columns + (["label", "text", "score"] if self.overrides else [])

    def apply(
        self, documents: pa.Table, current: Mask, mentions: pa.Table, paired: Sequence[str]
    ) -> tuple[pa.Table, pa.Table]:
        """For `paired` sets, `concepts` limit only the sets that have them, and no documents."""
        mentions = self._counted(mentions)
        owners = owners_of(mentions, documents)
        wanted = current & self._pass(documents)
        for concepts in [*self.all_of, *([self.concepts] if self.concepts and not paired else [])]:
            wanted &= np.bincount(owners[_among(mentions, concepts)], minlength=len(wanted)) > 0
        sets = paired or self.sets
        limited = {name: ids for name, ids in self.concepts.items() if name in sets}
        whole = [name for name in sets if name not in limited and (paired or not limited)]
        chosen = pc.is_in(mentions["set"], pa.array(whole, pa.string())).to_numpy()
        chosen = (chosen | _among(mentions, limited)) & wanted[owners]
        return documents.filter(wanted), mentions if chosen.all() else mentions.filter(chosen)

    def _counted(self, mentions: pa.Table) -> pa.Table:
        if self.overrides:
            mentions = self.overrides.apply(mentions)
        if self.min_scores:
            sets = pc.index_in(mentions["set"], pa.array(list(self.min_scores)))
            least = pa.array(self.min_scores.values(), pa.float64()).take(sets).fill_null(0)
            mentions = mentions.filter(pc.greater_equal(mentions["score"], least))
        return mentions if self.negated else mentions.filter(pc.invert(mentions["negated"]))

    def _pass(self, documents: pa.Table) -> Mask:
        tests = [documents["error"].is_null()]
        for compare, year in zip((pc.greater_equal, pc.less_equal), self.years, strict=True):
            if year is not None:
                tests.append(compare(documents["year"], year).fill_null(False))
        if not self.retracted:
            tests.append(pc.invert(self._are_retracted(documents["metadata"].fill_null(""))))
        return np.asarray(reduce(pc.and_, tests), np.bool_)

    def _are_retracted(self, metadata: pa.ChunkedArray) -> pa.ChunkedArray:
        is_stated = pc.any(pc.match_substring(metadata, '"publication_types":')).as_py()
        if len(metadata) and not is_stated and self._warned.acquire(blocking=False):
            logger.warning(
                "some records have no publication types, so no retraction of theirs can be seen. "
                "If an earlier crmt ingested them from PubMed, ingest them into a new folder."
            )
        return pc.match_substring_regex(metadata, _RETRACTED)


def owners_of(mentions: pa.Table, documents: pa.Table) -> Ints:
    """For each mention, the position of its document. The rows of a piece lie close together."""
    if not len(documents):
        return np.zeros(0, np.int64)
    rows = documents["row"].to_numpy()
    positions = np.zeros(rows[-1] - rows[0] + 1, np.int64)
    positions[rows - rows[0]] = np.arange(len(rows))
    owners: Ints = positions.take(mentions["row"].to_numpy() - rows[0])
    return owners


def _among(mentions: pa.Table, concepts: ConceptIds) -> Mask:
    found = np.zeros(len(mentions), np.bool_)
    for name, ids in concepts.items():
        # Looking a million descendants up among a few concepts is quicker than the reverse.
        present = ids.filter(pc.is_in(ids, pc.unique(mentions["concept"])))
        is_one = pc.and_(pc.equal(mentions["set"], name), pc.is_in(mentions["concept"], present))
        found |= is_one.to_numpy()
    return found
