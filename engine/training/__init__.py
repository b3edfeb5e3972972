"""Training a denoiser, as the bundled ones were."""
