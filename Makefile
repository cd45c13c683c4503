PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup demo test test-slow benchmarks schemas

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

demo: setup
	$(BIN)/pt2pc demo

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -m 'not slow'

test-slow: setup
	PATH="$(CURDIR)/.tools/bin:$$PATH" $(BIN)/pytest -q -m slow

benchmarks: setup
	$(BIN)/python -m tests.benchmarks

schemas: setup
	$(BIN)/python -m tests.schemas
