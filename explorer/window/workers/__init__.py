"""Everything that runs off the GUI thread."""
