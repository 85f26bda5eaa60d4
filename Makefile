PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable
# Each worker has a server of its own. Some tests change a cluster's settings, so a given one gets no workers.
WORKERS := $(if $(FDIDX_TEST_URL),,--numprocesses 2 --dist loadfile)

.PHONY: demo test test-models lint faults

demo: .venv/demo
	$(BIN)/fdidx demo

test: .venv/dev
	$(BIN)/pytest $(WORKERS)

test-models: .venv/models
	$(BIN)/pytest -m models

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

faults: .venv/dev
	$(BIN)/pytest $(WORKERS) -m faults --hypothesis-profile fuzz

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
