"""A decoding plugin for pydicom: the JPEG family by imagecodecs, where Pillow stops at 8-bit lossy JPEG."""

from functools import cache

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

_JPEG = uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1
_JPEG_LS = uid.JPEGLSLossless, uid.JPEGLSNearLossless
_JPEG_2000 = uid.JPEG2000Lossless, uid.JPEG2000, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K
DECODER_DEPENDENCIES = dict.fromkeys((*_JPEG, *_JPEG_LS, *_JPEG_2000), ("imagecodecs",))  # pydicom asks for this


@cache
def register() -> None:
    for syntax in DECODER_DEPENDENCIES:
        get_decoder(syntax).add_plugin("imagecodecs", (__name__, decode_frame.__name__))


def is_available(syntax: str) -> bool:
    return syntax in DECODER_DEPENDENCIES


def decode_frame(encoded: bytes, runner: DecodeRunner) -> bytearray:
    if runner.transfer_syntax in _JPEG:
        space = "RGB" if runner.samples_per_pixel == 3 else None  # the same in and out: pydicom converts the colours
        pixels = imagecodecs.jpeg8_decode(encoded, colorspace=space, outcolorspace=space)
        runner.set_option("correct_unused_bits", True)
    elif runner.transfer_syntax in _JPEG_LS:
        pixels = imagecodecs.jpegls_decode(encoded)
    else:
        pixels = imagecodecs.jpeg2k_decode(encoded)
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    if pixels.ndim == 3:
        runner.set_option("planar_configuration", int(pixels.shape[:2] != (runner.rows, runner.columns)))
    runner.set_option("bits_allocated", 8 * pixels.itemsize)
    return bytearray(pixels.tobytes())
