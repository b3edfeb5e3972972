"""Plug-and-play reconstruction and the searches for its parameters."""
