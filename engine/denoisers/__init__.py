"""The denoising network, its weights and its training recipe."""
