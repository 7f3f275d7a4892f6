# Lookup after OGER, which learns nothing. docs/joint.md explains each setting.
tagger:
  name: dictionary
