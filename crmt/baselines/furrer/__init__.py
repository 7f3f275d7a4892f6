"""Furrer et al. (2019): a dictionary, and taggers that find spans and ids in one step."""
