# The BiLSTM with character embeddings of Boguslav et al., with linking as translation.
detector: {name: bilstm, characters: true}
linker: {name: translation}
