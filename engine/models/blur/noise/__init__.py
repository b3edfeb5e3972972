"""The noise of a blurred image."""
