"""The kinds of job, a folder each: `spec` is light and says what can be asked; `run` does it."""
