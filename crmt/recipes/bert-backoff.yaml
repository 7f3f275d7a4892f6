# Furrer et al.: bert-ids and bert-spans-dictionary, merged by the rule that
# does best on held-out documents of each set.
encoder: {}
tagger: {name: bert, merge: best}
