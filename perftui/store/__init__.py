"""Buckets, and the records of runs in them."""
