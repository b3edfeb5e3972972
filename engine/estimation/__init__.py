"""What a measurement says about its own departures from the model."""
