"""MRI whose samples lie on a grid, from one coil or several."""
