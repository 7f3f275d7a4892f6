# The search of Boguslav et al. for the CRF's two penalties. docs/tuning.md explains each key.
recipe: crf
vary:
  detector.l1: {exponential: 0.5}
  detector.l2: {exponential: 0.05}
samples: 50
validation: {folds: 3}
estimate: {folds: 5}
resources: {cpus: 1, memory: 1}
