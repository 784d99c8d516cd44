"""Which instance has each cell, and what became of it."""
