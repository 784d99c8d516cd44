"""The lines of a project's history: its main line, and one for each other branch."""
