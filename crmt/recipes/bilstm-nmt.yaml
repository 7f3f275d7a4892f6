# The BiLSTM of Boguslav et al., with linking as translation.
detector: {name: bilstm}
linker: {name: translation}
