import pickle

import huggingface_hub
import imageio.v3 as iio
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import save_file

from engine.denoisers import winograd
from engine.denoisers.denoiser import Denoiser
from engine.denoisers.download import download_steps
from engine.denoisers.loading import load_denoiser, read_network
from engine.denoisers.network import Network
from engine.errors import InputError
from engine.judging.scores import score
from engine.training.loop import train
from tests.plain import plain_network

CPU = torch.device("cpu")


def denoise(denoiser, image, sigma):
    return denoiser(torch.tensor(image, dtype=torch.float32)[None, None, None], torch.tensor([sigma]))[0, 0, 0].numpy()


@pytest.mark.parametrize(("channels", "compact"), [(1, True), (3, True), (1, False)])
def test_the_stacked_tangent_is_torchs_forward_mode(channels, compact):
    torch.manual_seed(0)
    network = Network((4, 6, 8), 2, channels, compact).double().requires_grad_(False)
    image, tangent = torch.randn(2, 3, channels, 16, 24, dtype=torch.float64)
    tau = torch.tensor([0.1, 0.2, 0.3], dtype=torch.float64)
    expected = torch.func.jvp(lambda x: plain_network(network, x, tau), (image,), (tangent,))
    torch.testing.assert_close(
        Denoiser(network, CPU, torch.float64)(torch.stack([image, tangent]), tau), torch.stack(expected)
    )


@pytest.mark.parametrize("shape", [(8, 8), (40, 56), (48, 104)])
@pytest.mark.parametrize("band_bytes", [1, winograd.BAND_BYTES])
def test_winograds_convolutions_give_the_direct_ones_numbers(denoiser, monkeypatch, shape, band_bytes):
    monkeypatch.setattr(winograd, "BAND_BYTES", band_bytes)
    torch.manual_seed(0)
    pairs, levels = torch.rand(4, 1, *shape), torch.tensor([0.1, 0.02, 0, 0])
    network = winograd.with_winograd(denoiser.network)
    torch.testing.assert_close(network(pairs, levels), denoiser.network(pairs, levels), atol=1e-5, rtol=0)
    # Rounding may open or shut the gate of an activation that is all but zero.
    assert (network(pairs, levels, True) - denoiser.network(pairs, levels, True)).abs().mean() < 1e-5


@pytest.mark.parametrize("tau", [0.002, 0.1])
def test_bfloat16_errs_by_a_small_share_of_the_noise(denoiser, photo, tau):
    noise, probe = torch.randn(2, 32, 32, generator=torch.Generator().manual_seed(0))
    z, level = torch.stack([torch.tensor(photo(32)) + tau * noise, probe])[:, None, None], torch.tensor([tau])
    exact, rounded = denoiser(z, level), Denoiser(denoiser.network, CPU, torch.bfloat16)(z, level)
    assert rounded.dtype == torch.float32 and 0 < (rounded - exact)[0].std() < 0.2 * tau
    assert float((rounded[1] * probe).sum()) == pytest.approx(float((exact[1] * probe).sum()), rel=0.02)


def test_real_and_imaginary_parts_are_denoised_separately(denoiser):
    z, tau = torch.randn(2, 2, 1, 16, 16, dtype=torch.complex64), torch.tensor([0.1, 0.5])
    torch.testing.assert_close(denoiser(z, tau), torch.complex(denoiser(z.real, tau), denoiser(z.imag, tau)))
    assert denoiser.passes(z) == 8


@pytest.mark.parametrize("shape", [(33, 47), (9, 8), (64, 64)])
def test_any_size_is_denoised(denoiser, photo, shape):
    clean = photo(256)[60 : 60 + shape[0], 100 : 100 + shape[1]]
    noisy = clean + np.random.default_rng(0).normal(0, 0.1, shape)
    assert score(denoise(denoiser, noisy, 0.1), clean)["psnr"] > score(noisy, clean)["psnr"] + 3


def test_tiles_leave_no_seam(denoiser, photo, monkeypatch):
    noisy = photo(130, 200) + np.random.default_rng(0).normal(0, 0.1, (130, 200))
    whole = denoise(denoiser, noisy, 0.1)
    monkeypatch.setattr("engine.denoisers.denoiser.MOST_PIXELS", 144**2)
    monkeypatch.setattr("engine.denoisers.denoiser.TILE", 64)
    assert 0 < np.abs(denoise(denoiser, noisy, 0.1) - whole).max() < 1 / 255


def test_the_compact_denoiser_reaches_its_published_score(denoiser, shared):
    random, scores = np.random.default_rng(0), []
    for path in sorted((shared / "data/photos").iterdir()):
        clean = iio.imread(path) / 255
        scores.append(
            score(denoise(denoiser, clean + random.normal(0, 25 / 255, clean.shape), 25 / 255), clean)["psnr"]
        )
    assert np.mean(scores) == pytest.approx(30.36, abs=0.03)


def test_drunets_own_layout_loads_and_computes_what_drunet_does(tmp_path):
    torch.manual_seed(0)
    weights, widths = {}, (4, 6, 8, 10)

    def weight(name, *shape):
        return weights.setdefault(f"{name}.weight", 0.15 * torch.randn(shape))

    def blocks(x, prefix, first):
        for index in range(first, first + 4):
            one, two = (weight(f"{prefix}.{index}.res.{layer}", len(x[0]), len(x[0]), 3, 3) for layer in (0, 2))
            x = x + F.conv2d(F.conv2d(x, one, padding=1).relu(), two, padding=1)
        return x

    image = torch.rand(1, 1, 16, 24)
    skips = [F.conv2d(torch.cat([image, torch.full_like(image, 0.1)], 1), weight("m_head", 4, 2, 3, 3), padding=1)]
    for level in (1, 2, 3):
        down = weight(f"m_down{level}.4", widths[level], widths[level - 1], 2, 2)
        skips.append(F.conv2d(blocks(skips[-1], f"m_down{level}", 0), down, stride=2))
    x = blocks(skips[3], "m_body", 0)
    for level in (3, 2, 1):
        up = weight(f"m_up{level}.0", widths[level], widths[level - 1], 2, 2)
        x = blocks(F.conv_transpose2d(x + skips[level], up, stride=2), f"m_up{level}", 1)
    expected = F.conv2d(x + skips[0], weight("m_tail", 1, 4, 3, 3), padding=1)
    assert len(weights) == 64
    torch.save(weights, tmp_path / "drunet.pth")
    loaded = load_denoiser(str(tmp_path / "drunet.pth"), False, CPU)
    torch.testing.assert_close(loaded(image[None], torch.tensor([0.1]))[0], expected, rtol=1e-3, atol=1e-3)


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_wrong_weights_are_refused_and_run_no_code(tmp_path):
    good = Network((4, 6), 1).state_dict()
    (tmp_path / "empty.pth").touch()
    (tmp_path / "text.safetensors").write_text("not weights")
    (tmp_path / "code.pth").write_bytes(pickle.dumps(Planted(tmp_path / "ran"), 2))
    torch.save([1, 2], tmp_path / "list.pth")
    save_file({"other": torch.ones(2)}, tmp_path / "other.safetensors")
    save_file({**good, "tail.weight": good["tail.weight"] * torch.nan}, tmp_path / "nan.safetensors")
    save_file(Network((4, 6), 1, 3).state_dict(), tmp_path / "colour.safetensors")
    for path in [*tmp_path.iterdir(), tmp_path / "absent.pth"]:
        with pytest.raises(InputError, match=path.name):
            load_denoiser(str(path), False, CPU)
    assert not (tmp_path / "ran").exists()


def test_a_download_reports_progress_and_a_failure_says_what_to_do(monkeypatch):
    seen = []

    def interrupted(repository, name, tqdm_class):
        with tqdm_class(total=10, unit="B", name="ignored") as bar:
            bar.update(5)
            bar.refresh()
            while 0.5 not in seen:
                pass
        raise OSError("the connection was reset\nmore")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", interrupted)
    with pytest.raises(InputError, match=r"connection was reset\).*drunet_gray.pth.*compact"):
        for fraction in download_steps(colour=False):
            seen.append(fraction)


def test_training_writes_weights_that_load(tmp_path, photo, monkeypatch):
    monkeypatch.setattr("engine.training.loop.BATCH", 2)
    (tmp_path / "photos").mkdir()
    iio.imwrite(tmp_path / "photos/one.png", (255 * photo(160)).astype(np.uint8))
    assert list(train(tmp_path / "photos", tmp_path / "tiny.safetensors", (4, 6), 1, 1, 0.2, 1e-3))
    network = read_network(tmp_path / "tiny.safetensors")
    assert (network.channels, network.compact, network.multiple) == (1, True, 4)


def test_a_denoiser_leaves_the_network_that_it_was_given_as_it_is(denoiser):
    Denoiser(denoiser.network, CPU, torch.float64)
    assert denoiser.network.head.weight.dtype == torch.float32
