import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from crmt import Document, Mention
from crmt.formats.json_columns import json_documents
from crmt.formats.jsonl import to_json
from crmt.formats.parquet import FURTHER, MENTION

TEXTS = st.text() | st.text('a"\\\n\0\x1f\x7f\x85\u2028\u2029α😀')
MENTIONS = st.builds(
    Mention,
    *[TEXTS] * 3,
    st.sampled_from([((0, 3),), ((1, 2), (70, 2**31 - 1))]),
    TEXTS,
    (st.integers(0, 10_000) | st.sampled_from([0, 1, 10_000])).map(lambda n: n / 10_000),
    st.booleans(),
    st.lists(TEXTS, max_size=2).map(tuple),
)
DOCUMENTS = st.builds(
    Document, TEXTS, TEXTS, st.lists(MENTIONS, max_size=3), st.dictionaries(TEXTS, TEXTS)
)


@given(st.lists(DOCUMENTS, max_size=4))
def test_a_table_is_spelled_as_its_objects_are(documents):
    rows = [
        {"document": number, **mention.to_dict()}
        for number, document in enumerate(documents)
        for mention in document.mentions
    ]
    table = pa.Table.from_pylist(rows, pa.schema([("document", pa.int32()), *MENTION, *FURTHER]))
    in_chunks = pa.concat_tables([table[:1], table[1:]])
    assert list(json_documents(documents, in_chunks)) == [to_json(d.to_dict()) for d in documents]
