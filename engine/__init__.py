"""Numerics and files. Never imports Qt or `explorer`."""

import os

# torch's threads spin while they wait, which gains nothing here and starves them of a core on a busy machine.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
