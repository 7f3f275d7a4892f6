# The BiLSTM of Boguslav et al., with the lexical linker.
detector: {name: bilstm}
linker: {name: lexical}
