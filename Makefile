PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint

demo: $(VENV)/test.stamp
	$(BIN)/bnclass compare datasets/votes.csv --target party --model models/votes.yaml --out demo

test: $(VENV)/test.stamp
	$(BIN)/python -m pytest -q

lint: $(VENV)/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# The stamp is named after the extra that it installs.
$(VENV)/%.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
