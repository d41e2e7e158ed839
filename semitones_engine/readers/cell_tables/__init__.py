"""Tables with a row per cell, sent with a matrix or added to a stored dataset."""
