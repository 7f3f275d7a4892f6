# Furrer et al.: the transformer finds spans, and the dictionary gives them ids.
encoder: {}
tagger: {name: bert, merge: spans}
