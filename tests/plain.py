"""The method written the plain way, as a reference for the tests and a baseline for the benchmarks."""

import torch
import torch.nn.functional as F


def plain_network(network, image, sigma):
    """The network's weights in ordinary, out-of-place operations, through which torch differentiates by itself."""

    def stage(blocks, x):
        for block in blocks:
            x = x + block.second(F.relu(block.first(x)))
        return x

    x = F.pixel_unshuffle(image, 2) if network.compact else image
    x = torch.cat([x, sigma.view(-1, 1, 1, 1).expand_as(x[:, :1])], 1)
    skips = [network.head(x.contiguous(memory_format=torch.channels_last))]
    for encoder, down in zip(network.encoders, network.downs, strict=True):
        skips.append(down(stage(encoder, skips[-1])))
    x = stage(network.body, skips[-1])
    for up, decoder in zip(reversed(network.ups), reversed(network.decoders), strict=True):
        x = stage(decoder, up(x + skips.pop()))
    x = network.tail(x + skips.pop())
    return image - F.pixel_shuffle(x, 2) if network.compact else x


def plain_pnp(network, spectrum, start, adjoint_spectrum, parameters):
    """PnP on one (H, W) image for an operator that the FFT diagonalises, given A's spectrum, x0 and the FFT of A'y."""
    x, u = start, torch.zeros_like(start)
    for k in range(parameters.iterations):
        mu = parameters.mu0 * parameters.alpha**k
        tau = torch.tensor([(parameters.lam / mu) ** 0.5], dtype=start.real.dtype, device=start.device)
        z = torch.fft.ifft2((adjoint_spectrum + mu * torch.fft.fft2(x - u)) / (spectrum.abs() ** 2 + mu))
        noisy = (z if start.is_complex() else z.real) + u
        parts = (noisy.real, noisy.imag) if start.is_complex() else (noisy,)
        parts = [plain_network(network, part[None, None], tau)[0, 0] for part in parts]
        x = torch.complex(*parts) if start.is_complex() else parts[0]
        if parameters.algorithm == "admm":
            u = (noisy - x) / parameters.alpha**0.5
    return x
