"""A curator's overrides, as a stage and as a change to a finished table of mentions."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.components.spans import LinkedSpans, character_bounds, whole_spans
from crmt.document import GAP
from crmt.jit.hashing import key_of
from crmt.jit.types import Array, Ints, Mask, Records
from crmt.ontology.finding import Concepts, Finder, split_id
from crmt.stages.override_file import Rule, refuse
from crmt.stages.stage import Tagged
from crmt.stages.wordings import Wordings, longest_first
from crmt.storage.checksums import fingerprint
from crmt.text.batch import Batch
from crmt.text.words import CLOSER, OPENER

_ANY_WORDING, _ANY_CONCEPT = -1, ""


class _Link(NamedTuple):
    concept: str
    label: str
    number: int
    rule: Rule


class Overrides:
    """Rules, checked against each set's concepts.

    `other_sets` gives the model's sets that are not in use. A rule about those is valid, and does
    nothing. Without it, so is any rule about a set or a prefix of ids that `sets` lacks.
    """

    def __init__(
        self,
        rules: Sequence[Rule],
        sets: Mapping[str, Concepts],
        other_sets: Callable[[], Mapping[str, Concepts]] | None = None,
    ) -> None:
        self._wordings = Wordings([rule.text for rule in rules])
        self._links: dict[str, dict[int, _Link]] = {name: {} for name in sets}
        self._blocks: dict[str, dict[tuple[int, str], Rule]] = {name: {} for name in sets}
        faults, unused = [], []
        names = {name.lower(): [name] for name in sets} | {"": list(sets)}
        ids = {rule.concept for rule in rules} - {""}
        found = {name: Finder(concepts).find(ids) for name, concepts in sets.items()}
        for rule, number in zip(rules, self._wordings.numbers, strict=True):
            own = names.get(rule.set.lower(), [])
            own = [name for name in own if not rule.concept or rule.concept in found[name]]
            unused += [rule] * (not own)
            wording = number if rule.text else _ANY_WORDING
            for name in own:
                concept = found[name].get(rule.concept)
                if rule.action == "block":
                    key = wording, concept[0] if concept else _ANY_CONCEPT
                    self._blocks[name].setdefault(key, rule)
                elif concept:
                    first = self._links[name].setdefault(wording, _Link(*concept, rule))
                    if first.concept != concept[0]:
                        faults.append((rule, _conflict(rule, first.rule, name)))
        for name, links in self._links.items():
            for wording, link in links.items():
                if block := self._block_of(name, wording, link.concept):
                    faults.append((link.rule, _conflict(link.rule, block, name)))
        refuse(faults + (_unknown(unused, sets, other_sets) if unused else []))
        # By wording, so that a batch's matches need no loop.
        self._linked = {name: np.full(len(rules), -1, np.int32) for name in sets}
        for name, links in self._links.items():
            self._linked[name][list(links)] = [link.number for link in links.values()]
        self._blocked = {
            name: np.array([key_of(c) for w, c in blocks if w == _ANY_WORDING], np.uint64)
            for name, blocks in self._blocks.items()
        }
        self._blocks_wordings = {
            name for name, own in self._blocks.items() if any(w >= 0 for w, _ in own)
        }
        self._rules = rules

    @property
    def fingerprint(self) -> str:
        """A digest of the rules, whatever their order and their file's name."""
        return fingerprint(sorted({rule[:4] for rule in self._rules}))

    def rule_for(self, set_name: str, text: str, concept: str) -> Rule | None:
        """The rule that links a mention's text, or else one that blocks the mention."""
        wording = self._wordings.number_of(text)
        link = self._links.get(set_name, {}).get(wording)
        return link.rule if link else self._block_of(set_name, wording, concept)

    def link_of(self, set_name: str, text: str) -> tuple[str, str] | None:
        """The id and label that a text is linked to."""
        link = self._links.get(set_name, {}).get(self._wordings.number_of(text))
        return (link.concept, link.label) if link else None

    def _block_of(self, name: str, wording: int, concept: str) -> Rule | None:
        blocks = self._blocks.get(name, {})
        of_text = blocks.get((wording, _ANY_CONCEPT))
        return blocks.get((wording, concept)) or blocks.get((_ANY_WORDING, concept)) or of_text

    def __call__(self, batch: Batch, sets: dict[str, Tagged]) -> dict[str, Tagged]:
        matches = self._wordings.find(batch) if any(self._links.values()) else None
        changed = {}
        for name, (index, mentions) in sets.items():
            spans, concepts, scores = (
                mentions.spans,
                mentions.concepts.copy(),
                mentions.scores.copy(),
            )
            kept = ~np.isin(index.traits["key"][concepts], self._blocked[name])
            if name in self._blocks_wordings or self._links[name]:
                wordings = np.array([*map(self._wordings.number_of, _texts(batch, spans))])
                rows = np.flatnonzero(wordings >= 0)
                ids = index.concepts["id"].take(concepts[rows]).to_pylist()
                pairs = zip(wordings[rows].tolist(), ids, strict=True)
                kept[rows] &= np.array([not self._block_of(name, *p) for p in pairs], bool)
                # A mention with a gap, or in part of a word, is one that no search would find.
                linked = self._linked[name][wordings[rows].astype(int)]
                rows, linked = rows[linked >= 0], linked[linked >= 0]
                concepts[rows], scores[rows], kept[rows] = linked, 1, True
            mentions = LinkedSpans(spans[kept], concepts[kept], scores[kept])
            if matches is not None and self._links[name]:
                mentions = _with_links(batch, mentions, matches, self._linked[name])
            changed[name] = Tagged(index, mentions)
        return changed

    def apply(self, mentions: pa.Table) -> pa.Table:
        """Block and relink the rows of a table with the columns set, concept, label, text, score.

        Rows keep their order. A link changes its set's mentions; adding new ones needs the text.
        """
        keys = ["set", "text", "concept"]
        links, dropped = [], []
        texts = pc.unique(mentions["text"]).to_pylist()
        ruled = pa.array([t for t in texts if self._wordings.number_of(t) >= 0], pa.string())
        blocked = pa.array(
            {c for own in self._blocks.values() for w, c in own if w < 0}, pa.string()
        )
        touched = mentions.filter(pc.field("text").isin(ruled) | pc.field("concept").isin(blocked))
        for row in touched.group_by(keys).aggregate([]).to_pylist():
            wording = self._wordings.number_of(row["text"])
            if link := self._links.get(row["set"], {}).get(wording):
                links.append((row, link))
            elif self._block_of(row["set"], wording, row["concept"]):
                dropped.append(row)

        def positions(rows: list[dict[str, str]]) -> pa.Array:
            columns = [mentions[key].cast(pa.string()) for key in keys]
            wanted = pa.array(["\0".join(row[key] for key in keys) for row in rows], pa.string())
            return pc.index_in(pc.binary_join_element_wise(*columns, "\0"), wanted)

        kept = pc.is_null(positions(dropped)) if dropped else None
        if links:
            at = positions([row for row, _ in links])
            new = {"concept": [e.concept for _, e in links], "label": [e.label for _, e in links]}
            for name, values in (new | {"score": [1.0] * len(links)}).items():
                field = mentions.schema.field(name)
                column = pc.coalesce(pa.array(values).take(at).cast(field.type), mentions[name])
                mentions = mentions.set_column(mentions.column_names.index(name), field, column)
        return mentions if kept is None else mentions.filter(kept)


def _conflict(rule: Rule, other: Rule, set_name: str) -> str:
    does = str(other).partition(f"row {other.row}: ")[2]
    return f"linking {rule.text!r} in {set_name} conflicts with row {other.row} ({does})"


def _unknown(
    rules: Sequence[Rule],
    sets: Mapping[str, Concepts],
    other_sets: Callable[[], Mapping[str, Concepts]] | None,
) -> list[tuple[Rule, str]]:
    """What is wrong with rules that apply to none of `sets`."""
    every = {**sets, **(other_sets() if other_sets else {})}
    ids = {rule.concept for rule in rules} - {""}
    owners = defaultdict(list)
    for name, concepts in every.items():
        for concept in Finder(concepts).find(ids):
            owners[concept].append(name.lower())
    prefixes = set() if other_sets else {p for each in sets.values() for p in Finder(each).prefixes}
    faults = []
    for rule in rules:
        if rule.set and rule.set.lower() not in map(str.lower, every):
            if other_sets:
                faults.append((rule, f"there is no set {rule.set!r}, only {', '.join(every)}"))
        elif rule.concept and not owners[rule.concept]:
            if other_sets or rule.set or split_id(rule.concept)[0] in prefixes:
                faults.append((rule, f"the model has no concept {rule.concept[:80]!r}"))
        elif rule.concept and rule.set and rule.set.lower() not in owners[rule.concept]:
            faults.append((rule, f"the set {rule.set} has no concept {rule.concept}"))
    return faults


def _texts(batch: Batch, spans: Records) -> list[str]:
    documents, bounds = character_bounds(batch, spans)
    text, rows = batch.text, (bounds + batch.offsets[documents, None]).tolist()
    return [text[a:b] if b == d else text[a:b] + GAP + text[c:d] for a, b, c, d in rows]


def _with_links(batch: Batch, found: LinkedSpans, matches: Records, linked: Ints) -> LinkedSpans:
    """The mentions with a set's links, which replace all that they overlap but do not lie in."""
    matches = matches[linked[matches["wording"]] >= 0]
    matches = matches[longest_first(matches)]
    if not len(matches):
        return found
    starts, ends = matches["start"], matches["end"] + _ends_in_bracket(batch, matches)
    old = found.spans
    first = np.searchsorted(ends, old["start"], "right").clip(max=len(ends) - 1)
    last = (np.searchsorted(starts, old["end"]) - 1).clip(0)
    overlaps = (starts[first] < old["end"]) & (old["start"] < ends[first])
    holds = (old["start"] <= starts[first]) & (ends[last] <= old["end"])
    kept = ~overlaps | holds & (old["end"] - old["start"] > ends[first] - starts[first])
    spans = whole_spans(starts, ends)
    added = LinkedSpans.at(spans, linked[matches["wording"]], np.ones(len(spans)), None)
    columns: list[Array] = [np.append(a[kept], b) for a, b in zip(found, added, strict=True)]
    return LinkedSpans(*columns)


def _ends_in_bracket(batch: Batch, matches: Records) -> Mask:
    """Whether each match needs the bracket after it, as "poly(A" does."""
    kinds = batch.tokens["kind"]
    following = kinds[matches["end"].clip(max=len(kinds) - 1)]
    is_open = following == CLOSER
    for row in np.flatnonzero(is_open):
        own = kinds[matches["start"][row] : matches["end"][row]].tolist()
        is_open[row] = own.count(OPENER) > own.count(CLOSER)
    return np.asarray(is_open)
