"""What a run shows and exports outside the TUI."""
