"""The annotator, training a recipe, and the model folder."""
