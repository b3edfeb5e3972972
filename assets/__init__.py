"""Data that ships with the program: weights, samples, lessons and the icon."""
