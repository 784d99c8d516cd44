"""The harness for vitest."""
