"""Finds what a recipe leaves open about a blur: the kernel, which way round it lies, and the light it acted in."""
