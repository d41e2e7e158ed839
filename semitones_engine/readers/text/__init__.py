"""Small delimited text: split into columns, and typed."""
