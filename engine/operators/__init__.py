"""Linear algebra that no one forward model owns."""
