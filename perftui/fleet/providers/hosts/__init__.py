"""The providers of the user's own hosts, which work through the user's commands."""
