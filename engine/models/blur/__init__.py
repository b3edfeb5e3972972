"""Blur by a kernel that is the same all over the image."""
