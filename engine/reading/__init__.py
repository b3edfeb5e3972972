"""From files and specs to arrays."""
