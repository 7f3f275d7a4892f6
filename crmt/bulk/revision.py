"""Bringing an output up to more sets or other overrides, and annotating only what they touch."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.bulk.output import DOCUMENTS, MENTIONS, Model, piece_file, read_table, shard_prefix
from crmt.bulk.shards import Shard
from crmt.bulk.spans import outer_bounds
from crmt.errors import CrmtError
from crmt.jit.types import Ints, Mask
from crmt.pipeline.windows import batches, windows
from crmt.stages.wordings import Wordings
from crmt.storage.folder import Folder
from crmt.text.batch import Batch

logger = logging.getLogger(__name__)


def is_revisable(earlier: Model, model: Model, out: Folder) -> bool:
    """Whether `earlier`'s results can be revised, or must be redone. Other changes are refused."""
    is_starter = earlier.location == model.location == "starter"
    has_its_sets = set(earlier.sets) <= set(model.sets)
    if has_its_sets and _has_same_parts(earlier, model):
        if added := [name for name in model.sets if name not in earlier.sets]:
            cause = (
                "the starter model or --sets has changed" if is_starter else "there are new sets"
            )
            logger.info("%s: %s, so it will gain %s", out, cause, ", ".join(added))
        if any(action == "block" for action, *_ in _rules(earlier) - _rules(model)):
            # What a rule has blocked is not stored, so nothing shows where it was.
            logger.warning("%s: a block has been lifted, so all of it will be redone", out)
            return False
        if _rules(earlier) != _rules(model):
            logger.info("%s: the overrides have changed, so what they touch will be redone", out)
        return True
    same_flags = (earlier.min_score, earlier.negation) == (model.min_score, model.negation)
    if is_starter and has_its_sets and same_flags:
        logger.warning("%s: the starter model has changed, so all of it will be redone", out)
        return False
    raise CrmtError(
        f"{out}: it holds the results of another model, or of other --sets, --min-score or "
        f"--negation ({earlier.location} as it was then, with {','.join(earlier.sets)}). "
        "Use the same, or choose another output folder."
    )


def _has_same_parts(earlier: Model, model: Model) -> bool:
    # Another model may refuse the earlier rules.
    with suppress(CrmtError):
        as_then = replace(model, sets=earlier.sets, overrides=earlier.overrides)
        return as_then.load().fingerprint == earlier.fingerprint
    return False


def _rules(model: Model) -> set[tuple[str, str, str, str]]:
    return {(rule.action, rule.text, rule.concept, rule.set) for rule in model.overrides}


class Reviser:
    """Takes a piece's mentions over from the results of an `earlier` model."""

    def __init__(self, out: Folder, earlier: Model, model: Model) -> None:
        self._out, self._earlier, self._sets = out, earlier, model.sets
        added = tuple(name for name in model.sets if name not in earlier.sets)
        self._added = replace(model, sets=added).load() if added else None
        changed = _rules(earlier) ^ _rules(model)
        texts = sorted({text for _, text, _, _ in changed} - {""})
        self._wordings = Wordings(texts) if texts else None
        blocked = [concept for _, text, concept, _ in changed if not text]
        found = map(replace(model, overrides=()).load().concept, blocked) if blocked else ()
        self._blocked = pa.array([*blocked, *(each.id for each in found if each)], pa.string())

    @property
    def annotates(self) -> bool:
        """Whether it runs new sets over the documents that it takes over."""
        return self._added is not None

    def revise(
        self, shard: Shard, number: int, texts: Sequence[str]
    ) -> tuple[list[int], list[pa.Table]]:
        """The places in the piece that it takes over, and tables with their mentions."""
        prefix, first = shard_prefix(shard, self._earlier), shard.bounds(number)[0]
        documents = read_table(self._out, piece_file(DOCUMENTS, prefix, number))
        mentions = read_table(self._out, piece_file(MENTIONS, prefix, number))
        mentions = mentions.append_column("document", pc.subtract(mentions["row"], first))
        places = documents.filter(pc.field("error").is_null())["row"].to_numpy() - first
        places = places[~self._are_touched([texts[place] for place in places], places, mentions)]
        tables = [mentions.filter(pc.is_in(mentions["document"], pa.array(places)))]
        if self._added:
            found = self._added.annotate_table([texts[place] for place in places])
            tables.append(found.set_column(0, "document", pa.array(places).take(found["document"])))
        return places.tolist(), tables

    def _are_touched(self, texts: list[str], places: Ints, mentions: pa.Table) -> Mask:
        """Whether each text has a changed rule's wording, or a mention that one is about."""
        is_ruled = pc.is_in(mentions["concept"], self._blocked)
        touched = np.zeros(len(texts), np.bool_)
        if wordings := self._wordings:
            # A mention with a gap, or in part of a word, is one that no search would find.
            ruled = [
                t for t in pc.unique(mentions["text"]).to_pylist() if wordings.number_of(t) >= 0
            ]
            is_ruled = pc.or_(is_ruled, pc.is_in(mentions["text"], pa.array(ruled, pa.string())))
            for group in batches(windows(texts), lambda window: len(window.text)):
                batch = Batch([window.text for window in group], mended=False)
                found = batch.tokens["document"][wordings.find(batch)["start"]]
                touched[[group[each].document for each in found]] = True
        return touched | np.isin(places, mentions["document"].filter(is_ruled).to_numpy())

    def in_order(self, mentions: pa.Table) -> pa.Table:
        """As one annotator of all the sets would give them."""
        sets = pc.index_in(mentions["set"], pa.array(self._sets)).to_numpy()
        start, end = outer_bounds(mentions)
        return mentions.take(np.lexsort((sets, end, start, mentions["document"].to_numpy())))
