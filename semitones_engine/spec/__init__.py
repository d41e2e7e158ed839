"""What can be asked and answered, without the numerics: options, planning, summaries and errors."""
