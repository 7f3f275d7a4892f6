# For --encoder: a small transformer and a short schedule, which a CPU can train.
name: sentence-transformers/all-MiniLM-L6-v2
epochs: 8
batch_size: 16
learning_rate: 0.0004
head_learning_rate: 0.004
dropout: 0
