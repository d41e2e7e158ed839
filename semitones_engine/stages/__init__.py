"""The steps of an analysis, from the matrix to the test, and the pipeline that joins them."""
