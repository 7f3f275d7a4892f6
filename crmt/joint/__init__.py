"""Taggers that find mentions and their ids in one step, and the rules that merge them."""
