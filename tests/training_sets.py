from crmt.components.training_set import TrainingSet
from crmt.corpora.corpus import open_corpus
from crmt.ontology.index import Index


def make_training_set(documents, ontology):
    return TrainingSet.of("CL", documents, Index.build(ontology))


def toy_training_set(toy_craft):
    corpus = open_corpus(toy_craft)
    ontology = corpus.vocabulary("CL").concepts()
    return make_training_set(corpus.documents("CL", corpus.training_ids), ontology)
