"""What a run looks like from outside: text, JSON and exports."""

SCHEMA = 1
"""Of every JSON document that perftui prints. Fields may be added without raising it."""
