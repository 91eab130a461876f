PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel

demo: .venv/.installed
	$(BIN)/netwinnow demo

test: .venv/.installed-test
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel:
	PYTHON=$(PYTHON) .ci/check-wheel

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
