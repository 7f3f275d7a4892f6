"""What the formats share: bytes, archives, XML, tables and output targets."""
