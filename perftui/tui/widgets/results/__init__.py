"""The measurements so far, and the gaps."""
