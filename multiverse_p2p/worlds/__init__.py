"""Everything that peers must agree on, bit for bit. A step uses integers only."""
