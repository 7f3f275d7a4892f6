# The BiLSTM ensemble of Furrer et al., which tags ids directly. docs/joint.md explains each setting.
tagger:
  name: joint-bilstm
