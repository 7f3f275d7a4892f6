"""Tokens, sentences, spelling normalisation, abbreviations and tag schemes."""
