"""What the names and numbers show that no file states: the rules against silent misreads."""
