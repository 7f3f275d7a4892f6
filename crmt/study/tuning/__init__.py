"""Searches for the best settings: spaces, trials and results. Ray runs them from outside."""
