"""P-values of scores: the calibrated test, the paper's pooled test, and corrections."""
