# Each target sets up .venv with what it needs. For another interpreter: make test PYTHON=python3.13
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench docs

run: .venv/has-regcli
	$(BIN)/regcli fit sample_data/day.csv --target cnt --degree 4

test: .venv/has-test
	$(BIN)/python -m pytest -n auto $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/has-bench
	$(BIN)/python -m bench $(ARGS)

docs: .venv/has-regcli
	$(BIN)/python -m tools

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "regcli needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv .venv

# A stamp is older than pyproject.toml when the dependencies may have changed.
.venv/has-regcli: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@ .venv/has-regcli
