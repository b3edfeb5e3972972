import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from engine.errors import InputError
from engine.models.blur.kernels import KERNELS, build_kernel, turn_kernel
from engine.models.cartesian.masks import MASKS, build_mask, describe_rate
from engine.reading.builders import format_spec, parse_spec

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def values_for(builder, most):
    return st.tuples(
        *(
            st.integers(int(a.low), int(min(a.high, most))) if a.integer else st.floats(a.low, min(a.high, most))
            for a in builder.arguments
        )
    )


def test_gaussian_matches_scipy():
    impulse = np.pad([[1.0]], 8)
    np.testing.assert_allclose(build_kernel("gaussian:2"), ndimage.gaussian_filter(impulse, 2, mode="constant"))


def test_disk_has_the_area_of_a_circle():
    assert 1 / build_kernel("disk:5.3").max() == pytest.approx(np.pi * 5.3**2, rel=2e-3)


def test_box_and_straight_motion_are_uniform():
    np.testing.assert_allclose(build_kernel("box:9"), np.full((9, 9), 1 / 81))
    np.testing.assert_allclose(build_kernel("motion:15"), np.full((1, 15), 1 / 15), atol=1e-12)
    np.testing.assert_allclose(build_kernel("motion:15,90"), np.full((15, 1), 1 / 15), atol=1e-12)


def test_motion_turns_anticlockwise():
    kernel = build_kernel("motion:15,45")
    assert kernel[0, -1] > 0 == kernel[0, 0]


@pytest.mark.parametrize("name", KERNELS)
@seeded
@given(data=st.data())
def test_a_kernel_sums_to_one_and_shifts_nothing(name, data):
    kernel = build_kernel(format_spec(name, data.draw(values_for(KERNELS[name], 20))))
    assert kernel.min() >= 0
    assert kernel.sum() == pytest.approx(1)
    np.testing.assert_allclose(ndimage.center_of_mass(kernel), np.array(kernel.shape) // 2, atol=1e-6)


@pytest.mark.parametrize("shape", [(5, 5), (4, 6), (3, 4)])
def test_turning_a_kernel_turns_convolution_into_correlation(shape):
    image, kernel = np.random.default_rng(0).random((12, 13)), np.random.default_rng(1).random(shape)
    np.testing.assert_allclose(ndimage.convolve(image, turn_kernel(kernel)), ndimage.correlate(image, kernel))


@pytest.mark.parametrize("name", MASKS)
@seeded
@given(shape=st.tuples(st.integers(8, 90), st.integers(8, 90)), data=st.data())
def test_a_mask_reaches_its_rate_and_holds_the_centre(name, shape, data):
    spec = format_spec(name, data.draw(values_for(MASKS[name], 20)))
    rate, mask = parse_spec(spec, MASKS)[1][0], build_mask(spec, shape)
    step = 1 / shape[1] if name in ("lines", "equispaced") else 1 / mask.size
    assert mask.shape == shape
    assert rate - 1e-6 <= mask.mean() < rate + step
    assert mask[shape[0] // 2, shape[1] // 2]


def test_radial_spokes_are_unbroken_and_equispaced_lines_even():
    assert ndimage.label(build_mask("radial:0.2", (128, 96)), np.ones((3, 3)))[1] == 1
    gaps = np.diff(np.flatnonzero(build_mask("equispaced:0.25", (8, 200))[0, :90]))
    assert np.ptp(gaps) <= 1


def test_the_rate_reached_is_reported():
    assert describe_rate(build_mask("lines:0.24", (8, 20))) == "25.0% of k-space is sampled (4.0-fold acceleration)"


def test_the_seed_decides_the_draw():
    for build, spec in [
        (build_kernel, "shake:15,"),
        (lambda spec: build_mask(spec, (32, 32)), "lines:0.4,0.1,"),
        (lambda spec: build_mask(spec, (32, 32)), "density:0.4,2,"),
    ]:
        assert np.array_equal(build(spec + "1"), build(spec + "1"))
        assert not np.array_equal(build(spec + "1"), build(spec + "2"))


def test_a_spec_may_be_typed_loosely():
    assert parse_spec(" Motion: 9 , ", KERNELS) == ("motion", [9, 0])


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("gauss:2", "the builders are gaussian:SIGMA"),
        ("gaussian:1,6", "decimals take a point"),
        ("gaussian:0", "sigma must be a number from 0.1 to 30"),
        ("gaussian:nan", "sigma must be"),
        ("disk:wide", "not 'wide'"),
        ("box:2.5", "whole number"),
        ("box:1e9", "whole number from 1 to 201"),
    ],
)
def test_a_bad_spec_names_the_cause(spec, cause):
    with pytest.raises(InputError, match=cause):
        build_kernel(spec)


@seeded
@given(st.sampled_from(list(KERNELS)), st.text("0123456789.,:-e inf", max_size=8))
def test_any_spec_is_refused_or_within_range(name, text):
    try:
        _, values = parse_spec(f"{name}:{text}", KERNELS)
    except InputError as error:
        assert name in str(error)
    else:
        assert all(a.low <= value <= a.high for a, value in zip(KERNELS[name].arguments, values, strict=True))
