from crmt.detect.spans import Lesson
from crmt.formats.corpus import open_corpus
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons, build_memory
from crmt.text.batch import Batch


def make_lesson(documents, ontology, sources=None):
    index = Index.build(ontology, sources)
    lexicons = Lexicons(index.names, build_memory(documents, index), cross_fit=True)
    return Lesson(documents, Batch([document.text for document in documents]), index, lexicons)


def toy_lesson(toy_craft):
    corpus = open_corpus(toy_craft)
    ontology = corpus.selection("CL").apply(corpus.ontology("CL"))
    return make_lesson(corpus.documents("CL", corpus.training_ids), ontology)
