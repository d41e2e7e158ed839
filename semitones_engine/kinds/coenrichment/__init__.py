"""Which of a reference's markers are enriched together."""
