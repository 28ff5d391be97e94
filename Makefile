PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Unset, clew picks the best model that it can get, and says why.
MODEL ?=
QUESTION ?= How much may a hotel cost per night?

.PHONY: demo test lint wheel reference

demo: $(VENV)/has-local
	$(BIN)/clew run $(if $(MODEL),--model $(MODEL)) --docs examples/handbook "$(QUESTION)"

test: $(VENV)/has-dev
	$(BIN)/python -m pytest -n 2 -m "not real_model"
	$(BIN)/python -m pytest -m real_model

lint: $(VENV)/has-dev $(VENV)/has-local
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

wheel: | $(BIN)/python
	.ci/wheel

reference: $(VENV)/has-dev
	$(BIN)/python docs/reference.py > docs/reference.md

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One extra of pyproject.toml, installed.
$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
