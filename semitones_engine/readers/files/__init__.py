"""From an upload to its files: archives, compression, what each file is and which to read."""
