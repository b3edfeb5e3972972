"""The window and the command. No numerics."""
