# Every target makes its own environment first, so each works on a fresh clone.
PYTHON ?= python3
VENV ?= .venv
PYTEST_ARGS ?=
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint

demo: $(VENV)/installed
	$(BIN)/fishmodel fit specs/sardine/m3.yaml --backend jags

test: $(VENV)/installed-test
	$(BIN)/pytest -n 2 --dist loadfile $(PYTEST_ARGS)

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(PIP) --editable .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/pip
	$(PIP) --editable '.[$*]'
	touch $@ $(VENV)/installed
