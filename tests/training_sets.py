from crmt.components.training_set import Lesson
from crmt.corpora.corpus import open_corpus
from crmt.ontology.index import Index


def make_lesson(documents, ontology, sources=None):
    return Lesson.of("CL", documents, Index.build(ontology, sources))


def toy_lesson(toy_craft):
    corpus = open_corpus(toy_craft)
    ontology = corpus.selection("CL").apply(corpus.ontology("CL"))
    return make_lesson(corpus.documents("CL", corpus.training_ids), ontology)
