"""The steps after tagging, which see all of a document's sets at once."""
