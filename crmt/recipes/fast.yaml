# The default recipe. docs/recipes.md explains each setting.
detector:
  name: fast-crf
linker:
  name: ranker
