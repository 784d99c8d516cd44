"""How to build, list, measure and parse, for each benchmark tool."""
