"""perftui.toml, as one validated model."""
