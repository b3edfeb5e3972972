"""Tikhonov regularisation of an image."""
