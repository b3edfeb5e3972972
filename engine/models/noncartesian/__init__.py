"""MRI along any 2-D trajectory: radial, spiral and their like."""
