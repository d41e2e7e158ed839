"""A label for each cell, from known markers."""
