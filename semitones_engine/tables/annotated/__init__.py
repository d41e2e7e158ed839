"""Results in an AnnData: the user's own, or a new one. No other tables need pandas."""
