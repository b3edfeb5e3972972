"""What every part of the window is built from: the theme, small controls, prompts and preferences."""
