import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.models.cartesian.basis import Sampling
from engine.models.cartesian.faults.spikes import find_spikes
from engine.operators import regularisers
from engine.operators.bands import bands
from engine.operators.fourier import frequencies

SHAPE = 333, 700  # several bands, the last one short


@pytest.mark.parametrize("shape", [(1, 1), SHAPE, (200_000,), (3, 100_000)])
def test_bands_hold_every_row_once(shape):
    rows = np.arange(shape[0])
    assert_array_equal(np.concatenate([rows[band] for band in bands(shape)]), rows)


def test_a_regularisers_gains_hold_across_bands():
    down, across = frequencies(SHAPE)
    expected = np.add.outer(2 - 2 * np.cos(down), 2 - 2 * np.cos(across))
    assert_allclose(regularisers.power("gradient", down, across), expected, atol=1e-12)


def test_a_scan_is_solved_in_its_own_precision():
    mask = np.random.default_rng(0).random(SHAPE) < 0.3
    gains = Sampling(mask, ["identity"]).inverse([0.5], np.zeros(SHAPE, np.complex64))
    assert gains.dtype == np.float32
    assert_allclose(gains, mask / 1.25, rtol=1e-6)


def test_spikes_are_found_at_the_seams_between_bands():
    rows, columns = (np.arange(side) - side // 2 for side in SHAPE)
    size = np.random.default_rng(0).rayleigh(1, SHAPE) / (1 + np.hypot(rows[:, None], columns))
    seam = next(bands(SHAPE)).stop
    places = [[0, 100], [seam - 1, 200], [seam, 40], [SHAPE[0] - 1, 300]]
    size[tuple(np.transpose(places))] = 0.2
    assert np.argwhere(find_spikes(size, np.ones(SHAPE, bool))).tolist() == places
