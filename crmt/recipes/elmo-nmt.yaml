# The BiLSTM-ELMo of Boguslav et al., with linking as translation. It reads ELMo's two files from
# the working directory; copy this recipe to name others.
detector:
  name: bilstm
  elmo: {options: elmo_options.json, weights: elmo_weights.hdf5}
linker: {name: translation}
