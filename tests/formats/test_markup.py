import pytest

from crmt import CrmtError
from tests.format_samples import citation, pubmed_xml, save, texts


def read_title(folder, title, doctype):
    xml = pubmed_xml(citation(1, title), doctype=f"<!DOCTYPE PubmedArticleSet {doctype}>")
    return texts(save(folder, "a.xml", xml))[0][1]


def test_the_dtd_is_not_read(tmp_path):
    dtd = save(tmp_path, "pubmed.dtd", '<!ENTITY alpha "from the DTD"> <!BROKEN')
    assert read_title(tmp_path, "TNF-&alpha; &amp; co", f'SYSTEM "{dtd.as_uri()}"') == "TNF-α & co"


def test_a_short_entity_of_the_file_itself_is_expanded(tmp_path):
    assert read_title(tmp_path, "The &gene; gene", '[<!ENTITY gene "Shh">]') == "The Shh gene"


def test_an_external_entity_is_not_read(tmp_path):
    other = save(tmp_path, "other.txt", "private")
    with pytest.raises(CrmtError, match=r"a\.xml, line 4: the entity &other;"):
        read_title(tmp_path, "&other;", f'[<!ENTITY other SYSTEM "{other.as_uri()}">]')


@pytest.mark.parametrize("levels", [1, 12])
def test_nested_entities_are_refused(tmp_path, levels):
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(levels))
    with pytest.raises(CrmtError, match="entity"):
        read_title(tmp_path, f"&e{levels};", f'[<!ENTITY e0 "ha">{nested}]')


def test_nesting_is_limited(tmp_path):
    assert read_title(tmp_path, "<i>" * 240 + "deep" + "</i>" * 240, "") == "deep"
    with pytest.raises(CrmtError, match=r"over a limit .*depth"):
        read_title(tmp_path, "<i>" * 300 + "deep" + "</i>" * 300, "")


@pytest.mark.parametrize(
    ("declared", "actual", "title"),
    [("UTF-8", "utf-16", "Café α"), ("UTF-8", "cp1252", "Café"), ("ISO-8859-7", "iso8859-7", "α")],
)
def test_encodings_whether_declared_rightly_or_not(tmp_path, declared, actual, title):
    xml = "\n" + pubmed_xml(citation(1, title)).replace("UTF-8", declared)
    assert texts(save(tmp_path, "a.xml", xml.encode(actual))) == [("1", title)]
