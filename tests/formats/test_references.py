import pytest

from crmt import CrmtError
from crmt.formats._io.tex import tex_to_text
from crmt.formats.reading import read_documents
from tests.format_samples import save, texts

TEXT = "Café rods and cones\nIn 5% of mice, rods die. Cones live."
EXPORTS = {
    "ris": """Provider: A publisher
Content: text/plain

TY  - JOUR
AU  - Liver, A.
TI  - Café rods and cones
AB  - In 5% of mice, rods die.
Cones live.
T2  - Eye
PY  - 2020/05//
DO  - https://doi.org/10.1/a
AN  - 123
DB  - PubMed
KW  - kidney
skin
ER  -

TY  - BOOK
T1  - Skin
ER  -
""",
    "enw": """%0 Journal Article
%A Liver, A.
%T Café rods and cones
%X In 5% of mice, rods die.
Cones live.
%J Eye
%D 2020
%R 10.1/a
%M 123
%W NLM

%0 Book
%T Skin
""",
    "endnote xml": """<?xml version="1.0" encoding="UTF-8" ?><xml><records><record>
<contributors><authors><author>Liver, A.</author></authors></contributors>
<titles><title><style>Café </style><style face="italic">rods</style> and cones</title>
<secondary-title>Eye</secondary-title></titles><dates><year>2020</year></dates>
<abstract><style>In 5% of mice, rods die.&#xD;Cones live.</style></abstract>
<accession-num>123</accession-num><remote-database-provider>NLM</remote-database-provider>
<electronic-resource-num>10.1/a</electronic-resource-num></record>
<record><titles><title>Skin</title></titles></record></records></xml>""",
    "bib": r"""% Encoding: UTF-8
@string{eye = "Eye"}
@Article{123,
  Author = {Liver, A.}, TITLE = {{C}af{\'e} \textit{rods} and cones},
  abstract = "In 5% of {mice}, rods die.
     Cones live.", journal = eye, year = 2020, doi = {10.1/a},
}
@book{a-2, title = {Skin}}
""",
    "wos": """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Liver, A
   Kidney, B
TI Café rods
   and cones
SO Eye
AB In 5% of mice, rods die.
   Cones live.
PY 2020
DI 10.1/a
PM 123
UT WOS:1
ER

PT B
TI Skin
ER

EF""",
    "wos table": "PT\tAU\tTI\tSO\tAB\tPY\tDI\tPM\tUT\nJ\tLiver, A\tCafé rods and cones\tEye\t"
    "In 5% of mice, rods die. Cones live.\t2020\t10.1/a\t123\tWOS:1\t\nB\t\tSkin\t\t\t\t\t\t\t\n",
}
EXPORTS["wos table, saved again"] = "My search\n\n" + EXPORTS["wos table"].replace("\t", ";")


@pytest.mark.parametrize("kind", EXPORTS)
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\r\n"), ("cp1252", "\n"), ("utf-16", "\r")]
)
def test_each_export_gives_a_document_a_reference(tmp_path, kind, encoding, end):
    content = EXPORTS[kind].replace("\n", end).encode(encoding)
    first, second = read_documents(save(tmp_path, "a.txt", content))
    assert [(first.id, first.text), (second.id, second.text)] == [("123", TEXT), ("a-2", "Skin")]
    assert [first.metadata[key] for key in ("year", "journal", "doi")] == [2020, "Eye", "10.1/a"]


def test_without_a_pmid_the_doi_is_the_id_and_no_abstracts_is_said(tmp_path, caplog):
    path = save(tmp_path, "a", "TY  - JOUR\nTI  - Rods\nAN  - 5\nDB  - Embase\nDO  - 10.1/b\nER  -")
    assert texts(path) == [("10.1/b", "Rods")]
    assert "only the titles" in caplog.text


def test_bibtex_keeps_entries_whose_keys_repeat_and_locates_a_broken_one(tmp_path):
    twice = "@misc{a, title={Rods}}\n@misc{a, title={Cones}}\n"
    assert texts(save(tmp_path, "a.bib", twice)) == [("a", "Rods"), ("a", "Cones")]
    with pytest.raises(CrmtError, match="line 3: this BibTeX entry is broken"):
        texts(save(tmp_path, "a.bib", twice + "@misc{b, title={Glia"))


@pytest.mark.parametrize("name", ["a.ris", "a.enw", "a.bib", "a.ciw"])
def test_prose_under_an_exports_name_is_no_empty_result(tmp_path, name):
    with pytest.raises(CrmtError, match=r"no record starts|no references"):
        texts(save(tmp_path, name, "Rods die."))


@pytest.mark.parametrize(
    ("tex", "text"),
    [
        (r"TNF-$\upalpha$ \& Ca$^{2+}$, H$_2$O", "TNF-α & Ca2+, H2O"),
        (r"{DNA} R&D in ~5% of a_b", "DNA R&D in ~5% of a_b"),
        ("{" * 5000 + "rods", "rods"),
    ],
    ids=range(3),
)
def test_tex_gives_what_it_prints(tex, text):
    assert tex_to_text(tex) == text
