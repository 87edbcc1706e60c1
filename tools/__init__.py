"""Generators of the parts of the manual that must match the code. `make docs` runs them."""
