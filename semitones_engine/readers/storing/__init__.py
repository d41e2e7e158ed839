"""The one path from a `Source` to a dataset folder."""
