"""The current view of a batch output: each id's current record, unless that was deleted."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from crmt.bulk.concepts import Hierarchies, RollUp
from crmt.bulk.evidence import quote_evidence
from crmt.bulk.files import in_threads
from crmt.bulk.filters import Filters, owners_of
from crmt.bulk.output import DOCUMENTS, MENTION_FIELDS, SCHEMAS
from crmt.bulk.queries import Chunk, PairQuery, count_concepts, count_pairs
from crmt.bulk.rows import PieceReader
from crmt.bulk.spans import SENTENCE_FIELDS
from crmt.bulk.stored import StoredOutput, StoredPiece
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats.parquet import FURTHER
from crmt.sets import SetChoice, choose_sets
from crmt.stages.override_file import read_rules
from crmt.storage.folder import Location, open_folder

if TYPE_CHECKING:
    from crmt.stages.mapping import IdMapping
    from crmt.stages.overrides import Overrides

logger = logging.getLogger(__name__)

_MENTION_ROWS = pa.schema(
    [("doc_id", pa.string()), ("version", pa.int32()), ("year", pa.int32()), *MENTION_FIELDS]
)
_SENTENCE = [field.name for field in SENTENCE_FIELDS]
_CHUNK_MENTIONS = 1_000_000
_CHUNK_PIECES = 200


class CurrentView:
    """Reads a `crmt batch` output a piece at a time, leaving out replaced and deleted records.

    `years` is the first and the last year, either of which may be None. `sets` and `min_score`
    choose mentions; `concepts` also leaves out the documents that mention none of them. `all_of`
    keeps the documents that mention each of its concepts. With `descendants`, the concepts below
    those count too. `retracted=False` leaves out retracted papers, and `negated=False` negated
    mentions. `overrides`, `map_to` and `mappings` are as for `crmt.load`, but a link only changes
    the mentions that there are. `shards` says where the text is, if it has moved.
    """

    def __init__(
        self,
        output: Location,
        *,
        sets: SetChoice = None,
        min_score: float | Mapping[str, float] | None = None,
        years: tuple[int | None, int | None] = (None, None),
        concepts: str | Iterable[str] = (),
        all_of: str | Iterable[str] = (),
        descendants: bool = False,
        retracted: bool = True,
        negated: bool = True,
        overrides: str | Path | None = None,
        map_to: str | None = None,
        mappings: str | Path | None = None,
        shards: Location | None = None,
        allow_incomplete: bool = False,
    ) -> None:
        self._stored = stored = StoredOutput(output, shards, allow_incomplete)
        model, owner = stored.model, str(stored.folder)
        if not (negated or model.negation):
            raise CrmtError(f"{owner}: it does not say what is negated. `batch --negation` does.")
        self.sets = choose_sets(sets, model.sets, owner=owner)
        given = (open_folder(file).location for file in (overrides, mappings) if file)
        self.inputs = (*stored.inputs, *given)
        self._hierarchies = Hierarchies(stored.folder)
        choose = partial(self._hierarchies.choose, descendants=descendants)
        self._filters = Filters(
            self.sets,
            _min_scores(min_score, model.sets, owner),
            years,
            choose(self.sets, _listed(concepts)),
            [choose(model.sets, [each]) for each in _listed(all_of)],
            retracted,
            negated,
            self._overrides(overrides) if overrides else None,
        )
        self._mapping = self._id_mapping(map_to, mappings) if map_to or mappings else None
        further = [*model.further_fields, *([FURTHER.field("mapped")] if map_to else [])]
        self.further = [field.name for field in further]
        """The fields that its mentions have beyond the usual: negated, mapped."""
        self.mention_schema = pa.schema([*_MENTION_ROWS, *further])

    def mention_tables(self) -> Iterator[pa.Table]:
        """A row for each mention, with its document's id, version and year. Needs no shards."""
        for piece in self._stored.pieces:
            documents, mentions = self._select(piece, [], self.mention_schema.names)
            yield self._mapped(_with_years(mentions, documents)).select(self.mention_schema.names)

    def document_table(self) -> pa.Table:
        """A row for each document: `doc_id`, `year` and `journal`. Needs no shards."""
        columns = ["doc_id", "year", "journal"]
        parts = (
            self._select(piece, columns, [])[0].select(columns) for piece in self._stored.pieces
        )
        return pa.concat_tables([SCHEMAS[DOCUMENTS].empty_table().select(columns), *parts])

    def documents(self) -> Iterator[Document]:
        """The documents with their text, as `Annotator.annotate_many` would give them."""
        self._stored.check_shards()
        columns = ["doc_id", "journal", "metadata"]
        with closing(PieceReader(self._stored.shards)) as reader:
            for piece in self._stored.pieces:
                documents, mentions = self._select(piece, columns, self.mention_schema.names)
                if len(documents):
                    texts = zip(piece.rows, self._stored.records(reader, piece).texts, strict=True)
                    yield from _documents(documents, self._mapped(mentions), dict(texts))

    def counts(self, *, by: str | None = None, roll_up: RollUp = ()) -> pa.Table:
        """For each concept, its mentions and the documents that have any. Commonest first.

        `by="year"` gives a row a year. `roll_up` counts concepts as their ancestors. It takes a
        level (2, or "CL=2" for one set; a root's is 0), or ids, whose set has no other rows.
        """
        return self._mapped(
            count_concepts(self._chunks([]), self._hierarchies, self.sets, by, roll_up)
        )

    def pairs(
        self,
        a: str,
        b: str,
        *,
        within: str = "sentence",
        by: str | None = None,
        roll_up: RollUp = (),
        association: bool = False,
        evidence: int = 0,
        min_documents: int = 1,
        top: int | None = None,
    ) -> pa.Table:
        """For each concept of set `a` and of set `b`, the documents that mention them together.

        That is `within` a "sentence" or a "document", and with neither mention inside the other.
        `by` and `roll_up` are as for `counts`. `association` adds each concept's documents and
        their normalised pointwise mutual information. `evidence` adds the sentences of up to so
        many documents. The commonest pairs come first. The view's `concepts` limit only their own
        sets.
        """
        a, b = map(self._one_set, (a, b))
        query = PairQuery(a, b, within, by, roll_up, association, evidence, min_documents, top)
        columns = ["start", "stop"]
        columns += [*_SENTENCE, "score"] if evidence else _SENTENCE[:1] * (within == "sentence")
        pairs, places = count_pairs(self._chunks(columns, (a, b)), self._hierarchies, query)
        if places is None:
            return pairs
        return pairs.append_column("evidence", quote_evidence(self._stored, places, len(pairs)))

    def _overrides(self, file: str | Path) -> "Overrides | None":
        from crmt.stages.overrides import Overrides  # Numba is slow to import

        rules = read_rules(file)
        if any(rule.action == "link" for rule in rules):
            logger.info("links change the stored mentions; `crmt batch --overrides` finds new ones")
        return (
            Overrides(rules, self._hierarchies.tables(self._stored.model.sets)) if rules else None
        )

    def _id_mapping(self, prefix: str | None, file: str | Path | None) -> "IdMapping":
        from crmt.stages.mapping import IdMapping, read_mappings

        if not prefix:
            raise CrmtError("--mappings needs --map, the prefix of the ids to map to.")
        concepts = self._hierarchies.tables(self._stored.model.sets).values()
        return IdMapping(prefix, concepts, read_mappings(file) if file else None)

    def _mapped(self, table: pa.Table) -> pa.Table:
        return self._mapping.apply(table) if self._mapping else table

    def _one_set(self, name: str) -> str:
        chosen = choose_sets([name], self.sets, owner=str(self._stored.folder))
        if len(chosen) > 1:
            raise CrmtError(f"{name} stands for {len(chosen)} sets. Name one, such as {chosen[0]}.")
        return chosen[0]

    def _chunks(self, columns: list[str], paired: Sequence[str] = ()) -> Iterator[Chunk]:
        def read(piece: StoredPiece) -> Chunk:
            documents, mentions = self._select(piece, [], columns, paired)
            table = _with_years(mentions, documents).select(["year", "set", "concept", *columns])
            table = table.append_column("document", pc.add(mentions["row"], piece.offset))
            return Chunk(table, documents["year"])

        self._stored.current  # noqa: B018 (once, before the threads ask for it)
        waiting: list[Chunk] = []
        for number, part in enumerate(in_threads(read, self._stored.pieces), start=1):
            waiting.append(part)
            is_full = sum(len(each.mentions) for each in waiting) >= _CHUNK_MENTIONS
            if is_full or not number % _CHUNK_PIECES or number == len(self._stored.pieces):
                years = pa.chunked_array(
                    [c for each in waiting for c in each.years.chunks], pa.int32()
                )
                yield Chunk(pa.concat_tables(each.mentions for each in waiting), years)
                waiting = []

    def _select(
        self,
        piece: StoredPiece,
        document_columns: Sequence[str],
        mention_columns: Sequence[str],
        paired: Sequence[str] = (),
    ) -> tuple[pa.Table, pa.Table]:
        """A piece's current documents and their mentions, after the filters."""
        filters, stored = self._filters, self._stored
        documents = stored.read(DOCUMENTS, piece, [*{*filters.document_columns, *document_columns}])
        sets = [*(paired or self.sets), *(name for each in filters.all_of for name in each)]
        mentions = stored.mentions(piece, {*filters.mention_columns, *mention_columns}, sets)
        current = self._stored.current[piece.offset + documents["row"].to_numpy()]
        return filters.apply(documents, current, mentions, paired)


def _min_scores(
    given: float | Mapping[str, float] | None, sets: Sequence[str], owner: str
) -> Mapping[str, float]:
    if not isinstance(given, Mapping):
        return {} if given is None else dict.fromkeys(sets, given)
    from crmt.pipeline.finish import scores_by_set

    return scores_by_set(given, sets, owner=owner)


def _listed(ids: str | Iterable[str]) -> list[str]:
    return [ids] if isinstance(ids, str) else list(ids)


def _with_years(mentions: pa.Table, documents: pa.Table) -> pa.Table:
    return mentions.append_column("year", documents["year"].take(owners_of(mentions, documents)))


def _documents(
    documents: pa.Table, mentions: pa.Table, texts: Mapping[int, str]
) -> Iterator[Document]:
    from crmt.pipeline.mentions import mentions_in

    by_row = defaultdict(list)
    for row, mention in mentions_in(mentions.rename_columns({"row": "document"})):
        by_row[row].append(mention)
    for record in documents.to_pylist():
        if record["metadata"] is not None:
            metadata = json.loads(record["metadata"])
        else:
            metadata = {key: record[key] for key in ("year", "journal") if record[key] is not None}
        row = record["row"]
        yield Document(record["doc_id"], texts[row], tuple(by_row[row]), metadata)
