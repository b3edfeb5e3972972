"""Faults of measured k-space, each found from the data: round-off, spikes, signs, the echo, noisy coils."""
