"""What stays on screen in every view: the run, its progress, the views and the keys."""
