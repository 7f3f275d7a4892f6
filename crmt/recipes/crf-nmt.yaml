# The CRF of Boguslav et al., with linking as translation.
detector: {name: crf}
linker: {name: translation}
