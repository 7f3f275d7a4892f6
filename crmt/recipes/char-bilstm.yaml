# The BiLSTM with character embeddings of Boguslav et al., with the lexical linker.
detector: {name: bilstm, characters: true}
linker: {name: lexical}
