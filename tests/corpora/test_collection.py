import pytest

from crmt import CrmtError, Document, Mention
from crmt.corpora.corpus import open_corpus
from crmt.scoring.documents import score_documents
from tests.toy_general import pubtator, write_toy_general


def describe(folder, corpus, **files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    sets = "sets: {X: {vocabulary: none, bare_prefix: P}}"
    (folder / "c.yaml").write_text(f"{sets}\ncorpora:\n  own: {{{corpus}}}")
    return open_corpus(folder / "c.yaml")


def gold(corpus):
    documents = corpus.documents("X", corpus.training_ids)
    return [(each.id, m.text, m.concept) for each in documents for m in each.mentions]


def test_no_corpus_trains_on_a_document_that_another_tests_on(tmp_path):
    corpus = open_corpus(write_toy_general(tmp_path))
    sizes = {name: len(corpus.documents(name, corpus.training_ids)) for name in corpus.sets}
    assert sizes == {"SPECIES": 130, "GENE": 130, "DISEASE": 140}
    assert "259" not in corpus.training_ids
    with pytest.raises(CrmtError, match="259 is in a corpus's test split"):
        corpus.check_training(["100", "259"])


def test_ids_as_corpora_write_them(tmp_path):
    marked = "[a|T|1+2] [b|T|3(Tax:9);Q:4] [c|T|-1] [d|T|] [e|Family|5] [f|t| Old:6] in Men"
    stated = "train: a, annotates: {X: T}, prefixes: {Old: P}, unmarked: {P:9: men}"
    assert [row[1:] for row in gold(describe(tmp_path, stated, a=pubtator(1, marked)))] == [
        *(("a", "P:1"), ("a", "P:2"), ("b", "P:3"), ("b", "Q:4"), ("c", "-"), ("d", "-")),
        *(("f", "P:6"), ("Men", "P:9")),
    ]


def test_s800_has_inclusive_ends(tmp_path):
    files = {"S800.tsv": "7\ts1:55\t2\t5\tvole\n", "pubmedid.tsv": "s1\tPMID:55\tzoo\n"}
    files |= {"abstracts/s1.txt": "A vole.", "split/train.txt": "55\n"}
    stated = "format: s800, train: split/train.txt, annotates: {X: Species}"
    assert gold(describe(tmp_path, stated, **files)) == [("55", "vole", "P:7")]


def test_gsc_and_brat(tmp_path):
    files = {"g": "5\nA cough.\n2\t7\tcough\tHP:1\n\n6\nWell.\n", "b/8.txt": "Mus and voles"}
    files["b/8.ann"] = "T1\tGenus 0 3\tMus\nT2\tSpecies 8 13\tvoles\nN1\tReference T2 P:2\t\n"
    stated = "format: gsc, train: g, annotates: {X: '*'}"
    assert gold(describe(tmp_path, stated, **files)) == [("5", "cough", "HP:1")]
    assert gold(describe(tmp_path, "train: b, annotates: {X: Species}")) == [("8", "voles", "P:2")]


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ("train: a, test: gone, annotates: {X: T}", "it lacks gone"),
        ("train: a, annotates: {X: Gene}", "no annotation of the type Gene. Its types are t"),
        ("train: a, annotates: {Y: T}", "annotates Y, which is not among `sets`"),
        ("trian: a, annotates: {X: T}", "corpora.own.trian"),
    ],
)
def test_a_faulty_description_is_refused(tmp_path, stated, message):
    with pytest.raises(CrmtError, match=message):
        describe(tmp_path, stated, a=pubtator(1, "[a|T|1]"))


def test_the_general_corpora_say_what_is_missing(tmp_path):
    with pytest.raises(CrmtError, match=r"lacks corpora/ncbi-disease/.*crmt fetch general"):
        open_corpus(tmp_path, set_name="general")


def test_document_and_mention_scores():
    def mentions(*rows):
        return tuple(Mention("X", concept, "", ((at, at + 1),), "") for at, concept in rows)

    stated = mentions((0, "old"), (2, "b"), (2, "c"), (4, "gone"), (6, "-"))
    found = mentions((0, "a"), (2, "c"), (4, "d"), (6, "a"), (8, "e"))
    current = {"old": "a", "b": "b", "c": "c"}.get
    scores = score_documents([Document("1", "", stated)], [found], current)
    assert [(each.matches, each.gold, each.predicted) for each in scores] == [
        *((2, 4, 4), (2, 3, 4), (2, 3, 3))
    ]
