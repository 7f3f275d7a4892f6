"""Quoting the sentences in which pairs of concepts meet."""

from bisect import bisect_right
from contextlib import closing
from itertools import groupby

import pyarrow as pa

from crmt.bulk.rows import PieceReader
from crmt.bulk.stored import StoredOutput
from crmt.document import GAP

QUOTE = pa.struct([("doc_id", pa.string()), ("text", pa.string())])


def quote_evidence(stored: StoredOutput, places: pa.Table, pairs: int) -> pa.Array:
    """For each pair, its quotes, best first. `places` are `count_pairs`'s, by document."""
    firsts = [piece.offset + piece.rows.start for piece in stored.pieces]
    quotes: list[list[tuple[float, str, str]]] = [[] for _ in range(pairs)]
    rows = (row for batch in places.to_batches(10_000) for row in batch.to_pylist())
    with closing(PieceReader(stored.shards)) as reader:
        for number, group in groupby(rows, lambda row: bisect_right(firsts, row["document"]) - 1):
            table, texts, _ = stored.records(reader, stored.pieces[number])
            for row in group:
                place = row["document"] - firsts[number]
                bounds = (row["start"], row["stop"]), (row["second_start"], row["second_stop"])
                text = GAP.join(texts[place][start:stop] for start, stop in dict.fromkeys(bounds))
                quotes[row["pair"]].append((row["merit"], table["id"][place].as_py(), text))
    ranked = ([quote[1:] for quote in sorted(own, key=lambda quote: -quote[0])] for own in quotes)
    return pa.array(ranked, pa.list_(QUOTE), size=pairs)
