# The `fast` recipe, with a transformer's opinion of each candidate. It wants a GPU.
encoder: {}
tagger: {name: stacked}
