"""One parser per result format. Pure."""
