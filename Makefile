PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable

.PHONY: demo test test-models lint faults

demo: .venv/demo
	$(BIN)/fdidx demo

test: .venv/dev
	$(BIN)/pytest

test-models: .venv/models
	$(BIN)/pytest -m models

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

faults: .venv/dev
	$(BIN)/pytest -m faults --hypothesis-profile fuzz

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/demo: pyproject.toml | $(BIN)/uv
	$(INSTALL) '.[eval,parquet,openai]'
	touch $@

.venv/dev: pyproject.toml | $(BIN)/uv
	$(INSTALL) '.[dev]'
	touch $@ .venv/demo

.venv/models: .venv/dev
	$(INSTALL) '.[dev,models]'
	touch $@
