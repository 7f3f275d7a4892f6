"""Ontology files, their hierarchy and the name index."""
