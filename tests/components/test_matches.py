from crmt import Document, Mention
from crmt.components.matches import MEMORY, MatchLimits, token_codes
from crmt.ontology.terms import Ontology, Term
from tests.training_sets import make_training_set

ONTOLOGY = Ontology({"X:1": Term("X:1", "neuron"), "X:2": Term("X:2", "platelet")})


def document(text, concept=None):
    mentions = (Mention("S", concept, "", ((0, len(text)),), text),) if concept else ()
    return Document(text, text, mentions)


def matched(data, channel, *, cross_fit=True):
    codes = token_codes(data.batch, data.lexicons._replace(cross_fit=cross_fit), MatchLimits())
    return (codes[channel] > 0).tolist()


def test_a_training_document_does_not_see_wordings_that_only_it_has():
    documents = [
        document("thrombocyte", "X:2"),
        document("thrombocyte"),
        document("neurocyte", "X:1"),
        document("neurocyte", "X:1"),
    ]
    data = make_training_set(documents, ONTOLOGY)
    assert matched(data, MEMORY) == [False, True, True, True]
    assert matched(data, MEMORY, cross_fit=False) == [True, True, True, True]
