# The grid of Boguslav et al. for the BiLSTM. docs/tuning.md explains each key.
recipe:
  detector: {name: bilstm, optimiser: rmsprop, learning_rate: 0.0001, decay: false}
  linker: {name: lexical}
vary:
  detector.batch_size: [18, 36, 53, 106]
  detector.epochs: [10, 100]
  detector.units: [3, 12]
validation: {held_out: 0.1}
early_stopping: {enabled: false, after: 5, factor: 3}
resources: {cpus: 1, memory: 1.5, gpus: 0.125}
# As in the paper, the richer BiLSTMs reuse the winner without a search of their own.
variants:
  bilstm-crf:
    set: {detector.crf: true}
  char-bilstm:
    set: {detector.characters: true}
  elmo:
    among: {detector.batch_size: 18}
    set:
      detector.elmo: {options: elmo_options.json, weights: elmo_weights.hdf5}
