"""Tone curves, between light and the values that a picture stores. They take arrays and tensors alike."""

from typing import Any, NamedTuple


class ToneCurve(NamedTuple):
    """value = gain (light + shift)^(1 / gamma) - bias, and a straight line under the knee."""

    gamma: float
    gain: float
    shift: float
    bias: float
    knee: float
    toe: float  # that line's slope

    def encoded(self, light: Any) -> Any:
        curved = self.gain * (light.clip(self.knee, None) + self.shift) ** (1 / self.gamma) - self.bias
        return curved + self.toe * (light - self.knee).clip(None, 0)

    def decoded(self, values: Any) -> Any:
        knee = self.toe * self.knee
        curved = ((values.clip(knee, None) + self.bias) / self.gain) ** self.gamma - self.shift
        return curved + (values - knee).clip(None, 0) / self.toe

    def slope(self, light: Any) -> Any:
        """Of a curve that is smooth at its knee."""
        return self.gain / self.gamma * (light.clip(self.knee, None) + self.shift) ** (1 / self.gamma - 1)


def softened(shift: float, gamma: float = 2.2) -> ToneCurve:
    """A power law whose slope stays finite at black."""
    return ToneCurve(gamma, 1.0, shift, shift ** (1 / gamma), 0.0, shift ** (1 / gamma - 1) / gamma)


SRGB = ToneCurve(2.4, 1.055, 0.0, 0.055, 0.0031308, 12.92)  # IEC 61966-2-1
# Under this curve a photograph's noise is about even. sRGB itself is so steep at black that it would blow up ringing.
EVEN_NOISE = softened(0.1)
