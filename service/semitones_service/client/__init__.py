"""What `semitones run` does: a job on a service or in this process, then its files and summary."""
