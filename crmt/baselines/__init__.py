"""The papers' systems. They are reached only through the component table."""
