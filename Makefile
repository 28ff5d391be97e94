PYTHON ?= python3
BIN := .venv/bin

# Small enough to answer within minutes on two cores. `make demo MODEL=` lets clew pick a better one.
MODEL ?= local:HuggingFaceTB/SmolLM2-360M-Instruct
QUESTION ?= How much may a hotel cost per night, and which section has the most pages?

.PHONY: demo test lint wheel reference

demo: .venv/has-local
	$(BIN)/clew run $(if $(MODEL),--model $(MODEL)) --docs examples/handbook "$(QUESTION)"

test: .venv/has-dev
	$(BIN)/python -m pytest -n 2 -m "not real_model"
	$(BIN)/python -m pytest -m real_model

lint: .venv/has-dev .venv/has-local
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

wheel: | $(BIN)/python
	.ci/wheel

reference: .venv/has-dev
	$(BIN)/python docs/reference.py > docs/reference.md

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One extra of pyproject.toml, installed.
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
