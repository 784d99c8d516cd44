"""What the instances print."""
