PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Unset, clew picks the best model that it can get, and says why.
MODEL ?=
QUESTION ?= How much may a hotel cost per night?

# Meet it by deleting mechanisms, and never by packing code or dropping docstrings.
MAX_LINES := 29000

.PHONY: demo test test-slow lint wheel reference

demo: $(VENV)/has-local
	$(BIN)/clew run $(if $(MODEL),--model $(MODEL)) --docs examples/handbook "$(QUESTION)"

test: MARKS := not slow and not real_model
test-slow: MARKS := slow
# Many tests start a process, which would compile the source anew where Python is told to keep no bytecode.
test test-slow: $(VENV)/has-dev
	$(BIN)/python -m compileall -q clew tests
	$(BIN)/python -m pytest -n 3 --dist worksteal -m "$(MARKS)"

lint: $(VENV)/has-dev $(VENV)/has-local
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	@lines=$$(find clew -name '*.py' -exec cat {} + | wc -l); echo "clew has $$lines lines, and may have $(MAX_LINES)."; \
		test $$lines -le $(MAX_LINES)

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
