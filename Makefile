PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
MINIMUM_BIN := .venv-minimum/bin
IN_PARALLEL := --numprocesses 3 --dist loadgroup
# First and alone, or the processes would compile every kernel into one cache.
COMPILE := from semitones_engine.warmup import warm_up; warm_up()

.PHONY: install run test test-minimum lint bench quality openapi

install: .venv/installed-dev

run: .venv/installed
	exec $(BIN)/semitones serve --example --port $(PORT)

# Idle BLAS threads spin, and take the cores from the other tests.
test test-minimum: export OPENBLAS_NUM_THREADS = 1

test: .venv/installed-dev
	$(BIN)/python -m compileall -q semitones_engine service worker
	$(BIN)/python -c '$(COMPILE)'
	$(BIN)/pytest $(IN_PARALLEL) $(TESTS)

# With each dependency at the lowest version that pyproject.toml allows.
test-minimum: export NUMBA_CACHE_DIR = $(CURDIR)/.venv-minimum/kernels
test-minimum: .venv-minimum/installed
	$(MINIMUM_BIN)/python -c '$(COMPILE)'
	$(MINIMUM_BIN)/pytest $(IN_PARALLEL) $(TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed $(PARTS)

quality: .venv/installed-dev
	$(BIN)/python -m benchmarks.quality $(PARTS)

openapi: .venv/installed
	$(BIN)/semitones openapi > .venv/openapi.json
	mv .venv/openapi.json openapi/openapi.json

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "SEMITONES needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv; the first time takes a minute or two."
	$(PIP_INSTALL) -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv, with the tools for development."
	$(PIP_INSTALL) -e '.[dev]'
	@touch $@ .venv/installed

.venv-minimum/installed: pyproject.toml
	$(PYTHON) -m venv .venv-minimum
	sed -nE '/^dependencies/,/^]/s/^ *"([a-z0-9-]+)(\[.*\])?>=([0-9.]+).*/\1==\3/p' $< > $(@D)/minimum.txt
	$(MINIMUM_BIN)/python -m pip install --quiet --disable-pip-version-check -c $(@D)/minimum.txt -e '.[dev]'
	@touch $@
