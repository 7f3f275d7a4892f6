"""Annotated corpora: what each annotates, its conventions and its splits."""
