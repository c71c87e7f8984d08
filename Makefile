# Each target sets up what it needs. They ask only for Python 3.11+, git and make.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/uv/bin/uv)
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.synced
	@$(BIN)/selfmend demo

test: .venv/.synced
	@$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses auto --dist worksteal $(ARGS)

lint: .venv/.synced
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.synced: pyproject.toml uv.lock | $(UV)
	$(UV) sync --quiet --frozen --all-extras --compile-bytecode --python $(PYTHON)
	@touch $@

.tools/uv/bin/uv:
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet --disable-pip-version-check uv
