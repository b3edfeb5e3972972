"""One module per format. Each has `write(path, volume)`."""
