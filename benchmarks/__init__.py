"""What produces each figure in docs/performance.md."""
