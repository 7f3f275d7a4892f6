# The transformer span detector of Boguslav et al., with linking as translation.
encoder: {}
detector: {name: transformer}
linker: {name: translation}
