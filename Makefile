PYTHON ?= python3
BIN := .venv/bin
# An install holds its own copy of the starters, for `ruleloop init`.
INSTALLED := pyproject.toml $(wildcard rulesets/*/*)

.PHONY: run test lint bench

run: .venv/base.stamp
	$(BIN)/ruleloop run rulesets/support-desk "Hello"
	$(BIN)/ruleloop run rulesets/support-desk

test: .venv/dev.stamp
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev.stamp
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	cd tests/benchmarks && for bench in bench_*.py; do echo "## $$bench"; ../../$(BIN)/python $$bench || exit; done

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: set PYTHON.")'
	$(PYTHON) -m venv .venv

.venv/base.stamp: $(INSTALLED) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/dev.stamp: $(INSTALLED) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/base.stamp
