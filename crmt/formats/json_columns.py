"""JSON Lines straight from a table of mentions, with no Python object for a mention."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.document import Document
from crmt.formats.jsonl import to_json

_ESCAPED = r'["\\\x00-\x1f\x{85}\x{2028}\x{2029}]'


def json_documents(documents: Sequence[Document], mentions: pa.Table) -> Iterator[str]:
    """What `to_json` makes of each document. The mentions are in the order of their `document`."""
    offsets = np.searchsorted(mentions["document"].to_numpy(), np.arange(len(documents) + 1))
    fields = mentions.drop_columns("document")
    records = pa.StructArray.from_arrays(
        [c.combine_chunks() for c in fields.columns], fields.schema.names
    )
    lists = _texts(pa.ListArray.from_arrays(offsets.astype(np.int32), records)).to_pylist()
    for document, own in zip(documents, lists, strict=True):
        rest = f', "metadata": {to_json(dict(document.metadata))}' if document.metadata else ""
        yield (
            f'{{"id": {to_json(document.id)}, "text": {to_json(document.text)}, '
            f'"mentions": {own}{rest}}}'
        )


def _texts(values: pa.Array) -> pa.Array:
    """The JSON of each value. There may be no nulls, and no floats that need an exponent."""
    if pa.types.is_struct(values.type):
        pieces: list[pa.Array | str] = []
        for field, column in zip(values.type, values.flatten(), strict=True):
            pieces += [f"{', ' if pieces else '{'}{to_json(field.name)}: ", _texts(column)]
        return _joined(*pieces, "}")
    if pa.types.is_list(values.type):
        items = pa.ListArray.from_arrays(values.offsets, _texts(values.values))
        return _joined("[", pc.binary_join(items, ", "), "]")
    if pa.types.is_string(values.type):
        is_rare = pc.match_substring_regex(values, _ESCAPED)
        escaped = pa.array(map(to_json, values.filter(is_rare).to_pylist()), pa.string())
        return pc.replace_with_mask(_joined('"', values, '"'), is_rare, escaped)
    texts = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        return pc.if_else(pc.match_substring(texts, "."), texts, _joined(texts, ".0"))
    return texts


def _joined(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")
