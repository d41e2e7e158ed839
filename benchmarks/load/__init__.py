"""A service that many owners share: its answers, its footprint and its backups under load."""
