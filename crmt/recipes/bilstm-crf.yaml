# The BiLSTM-CRF of Boguslav et al., with the lexical linker.
detector: {name: bilstm, crf: true}
linker: {name: lexical}
