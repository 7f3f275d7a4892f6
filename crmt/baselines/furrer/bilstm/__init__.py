"""The BiLSTM of Furrer et al., which tags spans and ids together."""
