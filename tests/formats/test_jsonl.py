import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt import CrmtError
from crmt.formats._io import source
from tests.format_samples import AWKWARD, save, texts


def test_ids_keep_their_spelling_and_records_may_differ(tmp_path):
    lines = (
        '{"PMID": 1.10, "title": "Eyes", "abstract": ["Rods.", "Cones."], "more": {"a": 1}}\n\n'
        '{"title": "Half \\ud83d", "PMID": 12345678901234567890123, "other": 1}\r\n'
        '{"title": null, "abstract": NaN}'
    )
    assert texts(save(tmp_path, "a", lines)) == [
        ("1.10", "Eyes\nRods.\nCones."),
        ("12345678901234567890123", "Half \ufffd"),
        ("a-3", ""),
    ]


@pytest.mark.parametrize(
    ("second_line", "message"),
    [
        ('{"id": 2, "text": "cut', "the JSON is broken or cut short"),
        ("not JSON", "the JSON is broken or cut short"),
        ('"a string"', "expected an object"),
        ('{"id": 2, "year": 2020}', "it is not clear which column"),
        ('{"id": 2, "text": {"a": 1}}', "the field 'text' is not text"),
        ('{"text": ' + "[" * 100_000, "the JSON .*nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_located(tmp_path, second_line, message):
    with pytest.raises(CrmtError, match=f"a, line 2: {message}"):
        texts(save(tmp_path, "a", '{"id": 1, "text": "a"}\n' + second_line))


@given(
    st.lists(st.tuples(st.integers(), st.text(AWKWARD)), max_size=5),
    st.sampled_from(["lines", "list", "wrapped"]),
    st.booleans(),
    st.integers(4, 30),
)
def test_any_layout_reads_the_same_in_chunks_of_any_size(
    tmp_path_factory, pairs, layout, escaped, chunk_bytes
):
    records = [{"text": text, "id": number} for number, text in pairs]
    values = {"lines": records, "list": [records], "wrapped": [{"documents": records, "n": 1}]}
    indent = None if layout == "lines" else 1
    content = "\n".join(json.dumps(v, ensure_ascii=escaped, indent=indent) for v in values[layout])
    path = save(tmp_path_factory.getbasetemp(), "layout.json", content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "CHUNK_BYTES", chunk_bytes)
        assert texts(path, encoding="utf-8") == [(str(number), text) for number, text in pairs]


def test_last_commas_and_nan_are_mended_only_outside_strings(tmp_path):
    content = '[{"text": "a\\\\", "n": [NaN,],},\n{"text": "\\"NaN\\", ]"},\n]'
    assert texts(save(tmp_path, "a", content)) == [("a-1", "a\\"), ("a-2", '"NaN", ]')]
    assert texts(save(tmp_path, "a.jsonl", "\n\n")) == []


def test_fields_that_are_lists(tmp_path, caplog):
    table = '{"id": [1, 2], "text": ["Rods", "Cones"], "source": "x"}'
    assert texts(save(tmp_path, "a", table)) == [("1", "Rods"), ("2", "Cones")]
    assert not caplog.text
    assert texts(save(tmp_path, "a", '{"text": ["Rods", "Cones"]}')) == [("a-1", "Rods\nCones")]
    assert "the field 'text' is a list" in caplog.text
    with pytest.raises(CrmtError, match="'id' is a list, not one id"):
        texts(save(tmp_path, "a", '{"id": [1, 2], "text": ["Rods"]}'))


def test_half_characters_are_replaced_and_whole_ones_kept(tmp_path):
    content = json.dumps({"text": "\ude00 😀\ud83d😀 \\ud83d"})
    assert texts(save(tmp_path, "a", content)) == [("a-1", "\ufffd 😀\ufffd😀 \\ud83d")]
