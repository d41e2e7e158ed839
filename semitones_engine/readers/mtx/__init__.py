"""Matrix Market files with their label files."""
