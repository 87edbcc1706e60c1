"""The residual pass, the tests on it, and the verdicts."""
