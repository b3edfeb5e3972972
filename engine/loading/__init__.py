"""From the files that a recipe names to a problem."""
