# Furrer et al.: the transformer tags each token with an id.
encoder: {}
tagger: {name: bert, merge: ids}
