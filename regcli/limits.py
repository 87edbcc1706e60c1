"""Sizes past which input is refused before anything is allocated for it."""

MAX_DEGREE = 30  # beyond it, powers of a double are no longer told apart
MAX_DESIGN_COLUMNS = 10_000  # the summary is this squared: 800 MB
MAX_LEVELS = 10_000
MAX_MAGNITUDE = 1e100  # squares of larger numbers, summed, overflow; those below its inverse vanish
MAX_CLASSES = 100
MAX_GROUPS = 1_000
MAX_FORMULA_CHARACTERS = 200_000
MAX_FORMULA_DEPTH = 50
MAX_FORMULA_STEPS = 100_000  # terms made while it is expanded
MAX_SPEC_BYTES = 5_000_000
MAX_SHOWN_ROWS = 10_000  # of rows written as a table or Markdown, which are laid out in memory
