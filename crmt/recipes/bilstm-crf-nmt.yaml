# The BiLSTM-CRF of Boguslav et al., with linking as translation.
detector: {name: bilstm, crf: true}
linker: {name: translation}
