"""Sizes past which input is refused. Each lies above what cameras and scanners deliver."""

MAX_PIXELS = 64_000_000
MAX_KSPACE_PIXELS = 3072 * 3072
MAX_COILS = 128
MAX_KSPACE_VALUES = 8 * MAX_KSPACE_PIXELS  # coils times pixels
MAX_NONCARTESIAN_PIXELS = 1024 * 1024
MAX_READOUT_VALUES = 64_000_000  # coils times readouts times samples
MAX_UNPACKED_VALUES = 4 * MAX_PIXELS  # in an array that has to be read whole to get one slice of it
MAX_SLICES = 100_000
MAX_KERNEL_PIXELS = 4096 * 4096
MAX_TEXT_BYTES = 32_000_000
MAX_TEXT_VALUES = 2_000_000
MAX_GRID_EVALUATIONS = 200_000
MAX_ITERATIONS = 500
MIN_SIDE = 8
