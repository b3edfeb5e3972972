"""Numerics and files. Never imports Qt or `explorer`."""
