"""One module per format. Each has `open_entries(path, reading)`, a context that lists the arrays in a file."""
