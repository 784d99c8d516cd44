"""A project's history, and its sources as archives."""
