# Each target first installs what it needs into .venv.
PYTHON ?= python3
BIN := .venv/bin
# pip still shows its errors.
INSTALL = $(BIN)/python -m pip install --quiet --quiet --disable-pip-version-check $(BYTECODE) --editable
# Many containers set this. Each process that the tests start would then compile its libraries' source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: audit test lint serve benchmark

audit: .venv/installed
	@$(BIN)/market-sim audit scenarios/quick.toml

# `make test SLOW=1` runs the slow tests too.
test: .venv/installed-test
	$(BIN)/pytest -q -n auto $(if $(SLOW),,-m "not slow")

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

serve: .venv/installed-viz
	$(BIN)/market-sim serve

benchmark: .venv/installed-benchmark
	$(BIN)/python -m benchmarks

# Compiling all the bytecode takes half of an install's time. The tests compile the part that is used.
.venv/installed-test .venv/installed-dev: BYTECODE := --no-compile

$(BIN)/python:
	@$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	@$(INSTALL) .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	@$(INSTALL) ".[$*]"
	@touch $@ $(if $(filter dev,$*),.venv/installed-test .venv/installed-viz)
