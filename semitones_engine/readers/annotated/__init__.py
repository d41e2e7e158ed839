"""AnnData, in a file or in memory."""
