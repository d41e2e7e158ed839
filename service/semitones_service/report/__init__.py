"""A job as one HTML file. It is drawn without Matplotlib, whose import would slow every command."""
