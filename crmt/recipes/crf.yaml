# The CRF of Boguslav et al., with the lexical linker.
detector: {name: crf}
linker: {name: lexical}
