"""The analysis itself, up to one of its stages."""
