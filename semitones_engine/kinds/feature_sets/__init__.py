"""Sets of features, combined per cell and then scored and tested like one."""
