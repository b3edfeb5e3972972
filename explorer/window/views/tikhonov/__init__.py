"""Tikhonov's sliders and plots."""
