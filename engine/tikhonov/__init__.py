"""Tikhonov beyond one image: lambdas learned from examples, and problems given as matrices."""
