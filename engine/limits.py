"""Sizes past which input is refused. Each lies above what cameras and scanners deliver."""

MAX_PIXELS = 64_000_000
MAX_KSPACE_PIXELS = 3072 * 3072
MAX_COILS = 128
MAX_GRID_EVALUATIONS = 200_000
MAX_ITERATIONS = 500
MIN_SIDE = 8
