"""The hierarchies that `batch` leaves in its output: choosing concepts, and rolling them up."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crmt.bulk.output import concept_file, read_table
from crmt.errors import CrmtError
from crmt.ids import base_id, mirrored_id, to_curie
from crmt.sets import choose_sets, rules_of
from crmt.storage.folder import Folder

RollUp = int | str | Iterable[int | str]
"""Levels, alone or as in "CL=2", and ids of concepts."""

_LEVEL = re.compile(r"(?:([\w-]+)\s*=\s*)?([0-9]{1,4})")


class StoredHierarchy:
    def __init__(self, out: Folder, set_name: str) -> None:
        table = read_table(out, concept_file(set_name), ["id", "label", "parents"])
        self._rules = rules = rules_of(set_name)
        self.labels = table.select(["id", "label"]).cast(_strings("id", "label"))
        children = table["id"].take(pc.list_parent_indices(table["parents"]))
        self.edges = pa.table([children, pc.list_flatten(table["parents"])], ["child", "parent"])
        self.edges = self.edges.cast(_strings("child", "parent"))
        if rules.root and not self.find(rules.root):
            # A corpus may never annotate it, and then the model lacks it.
            tops = self._tops()
            above = pa.table([tops, pa.repeat(rules.root, len(tops))], schema=self.edges.schema)
            self.edges = pa.concat_tables([self.edges, above])

    def find(self, concept: str) -> list[str]:
        """The ids that a user's id or IRI stands for here."""
        curie = to_curie(concept.strip())
        ids = [curie, base_id(curie), mirrored_id(curie)] if self._rules.mirrors else [curie]
        columns = self.labels["id"], self.edges["parent"]
        return [
            each
            for each in dict.fromkeys(ids)
            if any(pc.index(c, each).as_py() >= 0 for c in columns)
        ]

    def levels(self, roots: pa.Array | None = None) -> Iterator[pa.Array]:
        """The roots, by default the hierarchy's, and then those first reached at each step down."""
        seen = level = self._tops() if roots is None else roots
        while len(level):
            yield level
            level = pc.unique(self.edges["child"].filter(pc.is_in(self.edges["parent"], level)))
            level = level.filter(pc.invert(pc.is_in(level, seen)))
            seen = pa.concat_arrays([seen, level])

    @property
    def ids(self) -> pa.Array:
        columns = [*self.labels["id"].chunks, *self.edges["parent"].chunks]
        return pc.unique(pa.chunked_array(columns, pa.string()))

    def _tops(self) -> pa.Array:
        ids = self.ids
        return ids.filter(pc.invert(pc.is_in(ids, self.edges["child"])))


class Numbering:
    """Numbers for sets and ids, in their alphabetical order. They are much quicker to count by."""

    def __init__(self, hierarchies: Mapping[str, StoredHierarchy]) -> None:
        self._hierarchies = list(hierarchies.values())
        self.sets = pa.array(list(hierarchies))
        self.ids = pc.unique(pa.chunked_array([each.ids for each in self._hierarchies])).sort()

    def of(self, ids: pa.Array) -> pa.Array:
        distinct = pc.unique(ids)
        # This way round, the table that is hashed is the small one.
        numbers = pc.indices_nonzero(pc.is_in(self.ids, distinct)).cast(pa.int32())
        if len(numbers) < len(distinct):
            unknown = distinct.filter(pc.invert(pc.is_in(distinct, self.ids)))[0]
            raise CrmtError(
                f"the output mentions {unknown}, which its concepts/ folder lacks. "
                "Delete that folder, and run `crmt batch` again."
            )
        return numbers.take(pc.index_in(ids, self.ids.take(numbers)))

    def labels(self, set_number: int, concepts: pa.Array) -> pa.Array:
        table, distinct = self._hierarchies[set_number].labels, pc.unique(concepts)
        labels = table["label"].take(pc.index_in(self.ids.take(distinct), table["id"]))
        return labels.take(pc.index_in(concepts, distinct))


class Hierarchies:
    """Those of an output's sets, each read when it is first needed."""

    def __init__(self, out: Folder) -> None:
        self._out = out
        self.of = cache(lambda set_name: StoredHierarchy(out, set_name))

    def tables(self, sets: Iterable[str]) -> dict[str, pa.Table]:
        return {name: read_table(self._out, concept_file(name)) for name in sets}

    def choose(
        self, sets: Sequence[str], concepts: Iterable[str], *, descendants: bool = False
    ) -> dict[str, pa.Array]:
        """For each set that has any of `concepts`, the ids that they stand for there."""
        roots: dict[str, dict[str, None]] = {}
        for concept in concepts:
            found = {name: ids for name in sets if (ids := self.of(name).find(concept))}
            if not found:
                raise CrmtError(
                    f"{self._out}: the model that made it has no concept {concept!r} in "
                    f"{', '.join(sets)}. Give a current id, such as CL:0000540."
                )
            for name, ids in found.items():
                roots.setdefault(name, {}).update(dict.fromkeys(ids))
        chosen = {name: pa.array(sorted(ids)) for name, ids in roots.items()}
        if not descendants:
            return chosen
        return {n: pa.concat_arrays(list(self.of(n).levels(ids))) for n, ids in chosen.items()}

    def numbering(self, sets: Sequence[str]) -> Numbering:
        return Numbering({name: self.of(name) for name in sorted(sets)})

    def roll_up(self, database: Any, numbering: Numbering, roll_up: RollUp) -> list[int]:
        """Make the table `rolled_up`, and return the sets that it covers; all by their numbers.

        It has a row for each concept and each `target` that the concept counts as.
        """
        sets = numbering.sets.to_pylist()
        database.execute('CREATE TABLE rolled_up ("set" INT, concept INT, target INT)')
        targets = self._targets(sets, roll_up)
        for name, (subtrees, unchanged) in targets.items():
            edges = self.of(name).edges
            database.register(
                "edges", pa.table([*map(numbering.of, edges.columns)], edges.column_names)
            )
            database.register("subtrees", pa.table({"id": numbering.of(subtrees)}))
            database.register("unchanged", pa.table({"id": numbering.of(unchanged)}))
            database.execute(
                """
                INSERT INTO rolled_up WITH RECURSIVE below(concept, target) AS (
                    SELECT id, id FROM subtrees
                    UNION SELECT child, target FROM below JOIN edges ON parent = concept
                )
                SELECT $name, * FROM below UNION ALL SELECT $name, id, id FROM unchanged
                """,
                {"name": sets.index(name)},
            )
        return [sets.index(name) for name in targets]

    def _targets(self, sets: Sequence[str], roll_up: RollUp) -> Mapping[str, tuple[Any, Any]]:
        """By set: the concepts that stand for their descendants, and those that stand alone."""
        words = [str(roll_up)] if isinstance(roll_up, int | str) else list(map(str, roll_up))
        words = [word.strip() for each in words for word in each.split(",")]
        depths: dict[str, int] = {}
        # A level for one set comes after, and so goes before, one for all.
        for match in sorted(filter(None, map(_LEVEL.fullmatch, words)), key=lambda m: bool(m[1])):
            depths |= dict.fromkeys(choose_sets(match[1], sets, owner="the query"), int(match[2]))
        none = pa.array([], pa.string())
        targets = {}
        for name, depth in depths.items():
            levels = list(self.of(name).levels())
            above = pa.concat_arrays([none, *levels[:depth]])
            targets[name] = levels[depth] if depth < len(levels) else none, above
        named = self.choose(sets, [word for word in words if not _LEVEL.fullmatch(word)])
        return targets | {name: (ids, none) for name, ids in named.items()}


def _strings(*names: str) -> pa.Schema:
    return pa.schema(dict.fromkeys(names, pa.string()))
