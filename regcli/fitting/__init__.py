"""Joins scans to solvers: estimators, inference, validation, selection."""
