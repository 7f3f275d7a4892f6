"""A Hugging Face encoder, fine-tuned with a span head and an id head for each set."""
