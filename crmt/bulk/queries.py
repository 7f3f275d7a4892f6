"""Counting concepts and pairs of concepts with DuckDB, a chunk of whole documents at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from crmt.bulk.concepts import Hierarchies, Numbering, RollUp
from crmt.bulk.database import scratch_database
from crmt.errors import CrmtError

WITHIN = ("sentence", "document")
BY = ("year",)
MOST_EVIDENCE = 100


class Chunk(NamedTuple):
    mentions: pa.Table
    """With `document` (a number of its own), `year`, `set` and `concept`. For pairs also `start`,
    `stop` and, as needed, `score` and the sentence's bounds."""
    years: pa.ChunkedArray
    """Of all the chunk's documents, with mentions or not."""


@dataclass(frozen=True)
class PairQuery:
    """`CurrentView.pairs` explains the fields."""

    a: str
    b: str
    within: str
    by: str | None
    roll_up: RollUp
    association: bool
    evidence: int
    min_documents: int
    top: int | None

    def __post_init__(self) -> None:
        if self.within not in WITHIN:
            raise CrmtError(f"pairs cannot be within {self.within!r}. Say {' or '.join(WITHIN)}.")
        if not 0 <= self.evidence <= MOST_EVIDENCE:
            raise CrmtError(f"evidence is {self.evidence}. Ask for 0 to {MOST_EVIDENCE} sentences.")


def count_concepts(
    chunks: Iterable[Chunk],
    hierarchies: Hierarchies,
    sets: Sequence[str],
    by: str | None,
    roll_up: RollUp,
) -> pa.Table:
    numbering = hierarchies.numbering(sets)
    with scratch_database() as database:
        for _ in _each_chunk(database, chunks, hierarchies, numbering, by, roll_up):
            database.execute(_ADD_COUNTS)
        counts = pa.table(database.sql(f'{_SUMMED} ORDER BY mentions DESC, "set", concept, year'))
    labels = [numbering.labels(number, counts["concept"]) for number in range(len(sets))]
    names = {
        "set": numbering.sets.take(counts["set"]),
        "concept": numbering.ids.take(counts["concept"]),
        "label": pc.choose(counts["set"], *labels),
    }
    further = [name for name in counts.column_names[2:] if by or name != "year"]
    return pa.table(names | {name: counts[name] for name in further})


def count_pairs(
    chunks: Iterable[Chunk], hierarchies: Hierarchies, query: PairQuery
) -> tuple[pa.Table, pa.Table | None]:
    """The pairs, commonest first, and where the evidence is for each `pair`, a row's number."""
    numbering = hierarchies.numbering([query.a, query.b])
    names = {"a": numbering.sets.index(query.a).as_py(), "b": numbering.sets.index(query.b).as_py()}
    meetings = _meetings(query)
    totals: Counter[int | None] = Counter()
    with scratch_database() as database:
        for chunk in _each_chunk(database, chunks, hierarchies, numbering, query.by, query.roll_up):
            database.execute(_ADD_PAIRS.format(meetings), names)
            if query.association:
                database.execute(_ADD_COUNTS)
                years = chunk.years if query.by else pa.nulls(len(chunk.years), pa.int32())
                totals.update(
                    {n["values"]: n["counts"] for n in pc.value_counts(years).to_pylist()}
                )
            if query.evidence:
                best = _best(_EXAMPLES.format(meetings), query.evidence)
                database.execute(f"INSERT INTO evidence {best}", names)
        database.execute(
            _RESULT.format(f"ORDER BY {_ORDER} LIMIT {query.top:d}" if query.top else ""),
            {"least": query.min_documents},
        )
        years = pa.array(list(totals), pa.int32())
        database.register(
            "totals", pa.table({"year": years, "total": pa.array(totals.values(), pa.int64())})
        )
        found = (
            database.sql(_ASSOCIATED, params=names)
            if query.association
            else database.table("result")
        )
        pairs = pa.table(found.order(_ORDER))
        places = (
            pa.table(database.sql(_PLACES.format(_best("evidence", query.evidence))))
            if query.evidence
            else None
        )
    columns: dict[str, pa.Array] = {}
    for side, number in names.items():
        columns |= {
            side: numbering.ids.take(pairs[side]),
            f"{side}_label": numbering.labels(number, pairs[side]),
        }
    further = [name for name in pairs.column_names[2:] if query.by or name != "year"]
    return pa.table(columns | {name: pairs[name] for name in further}), places


_ORDER = "documents DESC, a, b, year"
# Each chunk adds its own rows to these, and the end sums them.
_TABLES = """
    CREATE TABLE counts ("set" INT, concept INT, year INT, mentions BIGINT, documents BIGINT);
    CREATE TABLE pairs (a INT, b INT, year INT, documents BIGINT);
    CREATE TABLE evidence (
        a INT, b INT, year INT, document BIGINT, merit DOUBLE,
        start INT, stop INT, second_start INT, second_stop INT
    )
"""
_ADD_PAIRS = """
    INSERT INTO pairs SELECT a, b, year, count(*)
    FROM (SELECT DISTINCT a, b, year, document FROM ({})) GROUP BY ALL
"""
_ADD_COUNTS = """
    INSERT INTO counts SELECT "set", concept, year, count(*), count(DISTINCT document)
    FROM mentions GROUP BY ALL
"""
_SUMMED = """
    SELECT "set", concept, year,
        sum(mentions)::BIGINT AS mentions, sum(documents)::BIGINT AS documents
    FROM counts GROUP BY ALL
"""
_RESULT = """
    CREATE TABLE result AS SELECT a, b, sum(documents)::BIGINT AS documents, year
    FROM pairs GROUP BY ALL HAVING sum(documents) >= $least {}
"""
_ASSOCIATED = f"""
    WITH summed AS ({_SUMMED})
    SELECT r.*, x.documents AS a_documents, y.documents AS b_documents,
        CASE WHEN r.documents = total THEN 1 ELSE round(
            ln(r.documents / x.documents * total / y.documents) / ln(total / r.documents), 4
        ) END AS npmi
    FROM result r JOIN totals t ON t.year IS NOT DISTINCT FROM r.year
    JOIN summed x ON x."set" = $a AND x.concept = a AND x.year IS NOT DISTINCT FROM r.year
    JOIN summed y ON y."set" = $b AND y.concept = b AND y.year IS NOT DISTINCT FROM r.year
"""
_PLACES = f"""
    SELECT pair, e.* FROM ({{}}) e
    JOIN (SELECT *, row_number() OVER (ORDER BY {_ORDER}) - 1 AS pair FROM result) r
    ON e.a = r.a AND e.b = r.b AND e.year IS NOT DISTINCT FROM r.year ORDER BY document
"""
# A document's best meeting of a pair: in one sentence if there is one, then by the lower score.
_EXAMPLES = """(
    SELECT a, b, year, document, unnest(max({{
        'merit': (x.sentence_start = y.sentence_start)::INT + least(x.score, y.score),
        'start': least(x.sentence_start, y.sentence_start),
        'stop': least(x.sentence_end, y.sentence_end),
        'second_start': greatest(x.sentence_start, y.sentence_start),
        'second_stop': greatest(x.sentence_end, y.sentence_end)
    }})) FROM ({}) GROUP BY a, b, year, document
)"""


def _each_chunk(
    database: Any,
    chunks: Iterable[Chunk],
    hierarchies: Hierarchies,
    numbering: Numbering,
    by: str | None,
    roll_up: RollUp,
) -> Iterator[Chunk]:
    """Yield each chunk while its mentions, numbered and rolled up, are the view `mentions`."""
    if by not in (None, *BY):
        raise CrmtError(f"nothing can be counted by {by!r}. Say {' or '.join(BY)}.")
    database.execute(_TABLES)
    rolled = hierarchies.roll_up(database, numbering, roll_up)
    year = "year" if by else "NULL::INT"
    view = f"SELECT * REPLACE ({year} AS year) FROM chunk"
    if rolled:
        database.register("rolled_sets", pa.table({"set": rolled}))
        view = f"""
            {view} ANTI JOIN rolled_sets USING ("set") UNION ALL
            SELECT chunk.* REPLACE (target AS concept, {year} AS year)
            FROM chunk JOIN rolled_up USING ("set", concept)
        """
    for chunk in chunks:
        columns = dict(zip(chunk.mentions.column_names, chunk.mentions.columns, strict=True))
        columns["set"] = pc.index_in(columns["set"], numbering.sets)
        columns["concept"] = numbering.of(columns["concept"])
        database.register("chunk", pa.table(columns))
        database.execute(f"CREATE OR REPLACE VIEW mentions AS {view}")
        yield chunk


def _meetings(query: PairQuery) -> str:
    """A row for each two mentions that make a pair. Those of one set pair up once."""
    return f"""
        SELECT x.concept AS a, y.concept AS b, x.year, x.document, x, y
        FROM mentions x JOIN mentions y ON x.document = y.document
            {"AND x.sentence_start = y.sentence_start" if query.within == "sentence" else ""}
        WHERE x."set" = $a AND y."set" = $b
            AND x.concept {"<" if query.a == query.b else "<>"} y.concept
            AND (x.start < y.start AND x.stop < y.stop OR y.start < x.start AND y.stop < x.stop)
    """


def _best(examples: str, count: int) -> str:
    return f"""
        SELECT * FROM {examples} QUALIFY {count:d} >=
            row_number() OVER (PARTITION BY a, b, year ORDER BY merit DESC, document)
    """
