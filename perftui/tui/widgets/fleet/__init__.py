"""What each instance is doing."""
