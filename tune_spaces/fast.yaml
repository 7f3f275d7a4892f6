# The default recipe's penalties and threshold. A trial trains the ranker too, and so takes
# minutes. docs/tuning.md explains each key.
recipe: fast
vary:
  detector.l1: {exponential: 0.3}
  detector.l2: {exponential: 0.5}
  linker.threshold: {uniform: [0.15, 0.5]}
samples: 20
validation: {folds: 3}
estimate: {folds: 5}
metric: concept_f1
resources: {cpus: 1, memory: 3}
