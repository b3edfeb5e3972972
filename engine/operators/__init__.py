"""Blur and MRI as linear operators, and the builders of their kernels and masks."""
