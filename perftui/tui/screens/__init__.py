"""The run screen, and the dialogs that open over it."""
