"""Files of many slices, pages, channels or frames: their places, and the loop that restores them."""
