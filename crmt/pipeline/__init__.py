"""The annotator: each set's tagger, and the stages that follow it."""
