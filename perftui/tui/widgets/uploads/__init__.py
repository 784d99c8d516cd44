"""The objects on their way to the store."""
