"""One module per document format, and the tables that choose among them."""
