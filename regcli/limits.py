"""Sizes past which a model is refused before anything is allocated for it."""

MAX_DEGREE = 30  # beyond it, powers of a double are no longer told apart
MAX_DESIGN_COLUMNS = 10_000  # the summary is this squared: 800 MB
MAX_LEVELS = 10_000
MAX_CLASSES = 100
MAX_GROUPS = 1_000
MAX_FORMULA_CHARACTERS = 200_000
MAX_FORMULA_DEPTH = 50
MAX_SPEC_BYTES = 5_000_000
