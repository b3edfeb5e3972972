"""Numerics and files. Never imports Qt or `explorer`."""

import os

# torch's threads spin for milliseconds while they wait, which starves them of a core on a busy machine. A brief spin
# still bridges the gaps between small FFTs.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
# NumPy's threads spin far longer after each matrix product, and take that core from torch's. This makes it 2^4 cycles.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
# Huge pages for torch's large arrays, as NumPy's have. Faulting in small ones takes a quarter of a large image's time.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
