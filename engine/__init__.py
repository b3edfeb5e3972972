"""Numerics and files. Never imports Qt or `explorer`."""

import os

# torch's threads spin for milliseconds while they wait, which starves them of a core on a busy machine. A brief spin
# still bridges the gaps between small FFTs.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
