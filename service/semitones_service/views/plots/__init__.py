"""Pictures for reports. Matplotlib is imported by the first, so that the API starts quickly."""
