"""A 2-D picture of the cells."""
