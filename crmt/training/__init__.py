"""From corpora, vocabularies and a recipe to a model's parts."""
