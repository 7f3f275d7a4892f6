"""Mapping concepts to the ids of another vocabulary, by cross-references or an SSSOM file."""

import hashlib
import io
from collections.abc import Iterable
from itertools import dropwhile
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from crmt.errors import CrmtError
from crmt.formats._io.excel import ZIP_MAGIC
from crmt.formats._io.rows import column_key, table_in
from crmt.formats._io.source import Source, open_source
from crmt.formats.parquet import FURTHER
from crmt.ids import to_curie
from crmt.ontology.finding import Concepts, Finder, prefixes_of, usual_prefix

MAPPED = FURTHER.field("mapped")
_COLUMNS = ("subject_id", "predicate_id", "object_id", "predicate_modifier")
_SAME = ("exactmatch", "equivalentclass", "sameas", "hasdbxref")
_PAIRS = pa.schema({"id": pa.string(), "xref": pa.string()})


def read_mappings(path: str | Path) -> pa.Table:
    """The pairs of ids that an SSSOM table says are the same concept."""
    pairs = []
    with open_source(Path(path)) as source, table_in(_body(source), _COLUMNS, "#") as table:
        keys = [column_key(name) for name in table.columns]
        if missing := [name for name in _COLUMNS[:3] if column_key(name) not in keys]:
            raise CrmtError(
                f"{table.name}: this has no column {missing[0]}. An SSSOM table has subject_id, "
                "predicate_id and object_id."
            )
        for _, cells in table.rows:
            row = dict(zip(keys, map(str.strip, cells), strict=True))
            subject, predicate, other, modifier = (row.get(column_key(c), "") for c in _COLUMNS)
            is_same = predicate.lower().rstrip(">").endswith(_SAME) and modifier.lower() != "not"
            if is_same and subject and other and "sssom:NoTermFound" not in (subject, other):
                pairs.append({"id": to_curie(subject), "xref": to_curie(other)})
    return pa.Table.from_pylist(pairs, _PAIRS)


def _body(source: Source) -> Source:
    """The table under the lines of metadata, of which there may be hundreds."""
    if source.head.startswith(ZIP_MAGIC):
        return source
    lines = dropwhile(lambda line: line.lstrip('" ').startswith("#"), source.lines())
    return Source(io.BytesIO("".join(lines).encode()), source.name, source.file_name)


class IdMapping:
    """Each concept's ids with one prefix. A pair counts in both directions.

    The pairs are `mappings`, or else the cross-references and former ids of `sets`.
    """

    def __init__(
        self, prefix: str, sets: Iterable[Concepts], mappings: pa.Table | None = None
    ) -> None:
        finders = [Finder(concepts) for concepts in sets]
        name = usual_prefix(prefix.strip().rstrip(":"))
        stated = [each.references(column) for each in finders for column in ("xrefs", "aliases")]
        pairs = pa.concat_tables(stated) if mappings is None else mappings
        sources, targets = (
            pa.concat_arrays([pairs[a].combine_chunks(), pairs[b].combine_chunks()])
            for a, b in (("id", "xref"), ("xref", "id"))
        )
        known = prefixes_of(targets)
        own = {usual: names for finder in finders for usual, names in finder.prefixes.items()}
        if name not in known and name not in own:
            where = "the model's cross-references" if mappings is None else "the mappings"
            others = ", ".join(sorted(names[0] for names in known.values())[:40])
            raise CrmtError(
                f"{where} have no id with the prefix {prefix!r}. "
                + (f"They have {others}." if others else "Give an SSSOM file with --mappings.")
            )
        # The prefix as the model spells it, or else as the pairs do.
        spellings = known.get(name, [])
        usual = own.get(name) or [each for each in spellings if each.lower() == name]
        self._prefix = f"{usual[0] if usual else name.upper()}:"
        is_wanted = pc.is_in(_part(targets, 0), pa.array(spellings, pa.string()))
        is_wanted = pc.and_(is_wanted, pc.match_substring(targets, ":"))
        targets = pc.binary_join_element_wise(self._prefix, _part(targets.filter(is_wanted), 1), "")
        table = pa.table({"source": _comparable(sources.filter(is_wanted)), "target": targets})
        table = table.group_by(["source", "target"]).aggregate([])
        self._pairs = table.sort_by([("source", "ascending"), ("target", "ascending")])
        grouped = self._pairs.group_by("source", use_threads=False).aggregate([("target", "list")])
        self._rows = {source: row for row, source in enumerate(grouped["source"].to_pylist())}
        self._targets = grouped["target_list"].combine_chunks()

    @property
    def fingerprint(self) -> str:
        lines = pc.binary_join_element_wise(*self._pairs.columns, " ").to_pylist()
        return hashlib.sha256("\n".join([self._prefix, *lines]).encode()).hexdigest()

    def of(self, ids: pa.Array) -> pa.Array:
        """A list for each id. One that has the prefix already maps to itself."""
        distinct = pc.unique(ids)
        lists = []
        for own, key in zip(distinct.to_pylist(), _comparable(distinct).to_pylist(), strict=True):
            others = self._targets[self._rows[key]].as_py() if key in self._rows else []
            lists.append([own] if own.startswith(self._prefix) else others)
        return pa.array(lists, MAPPED.type).take(pc.index_in(ids, distinct))

    def apply(self, mentions: pa.Table) -> pa.Table:
        """A table that has a `concept` column, with the column `mapped` added."""
        return mentions.append_column(MAPPED, self.of(mentions["concept"].cast(pa.string())))


def _part(ids: pa.Array, number: int) -> pa.Array:
    return pc.list_element(pc.split_pattern(ids, ":", max_splits=1), number)


def _comparable(ids: pa.Array) -> pa.Array:
    """Ids in lower case, each prefix under its usual name."""
    ids = pc.ascii_lower(ids)
    for usual, names in prefixes_of(ids).items():
        for name in set(names) - {usual}:
            ids = pc.replace_substring_regex(ids, f"^{name}:", f"{usual}:")
    return ids
