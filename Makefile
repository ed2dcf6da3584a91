PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: prove test lint generate verify crosscheck services slow lowest

prove: $(VENV)/.installed
	$(BIN)/budgetproof prove

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal -rs -m "not slow"

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests that need PostgreSQL or Node, and the trials that kill processes. Each test starts its
# own server from the programs in POSTGRES_BIN.
services: $(VENV)/.installed-dev
	cd tests/gateway/node && npm install --silent --no-package-lock
	$(BIN)/pytest -q -rs -n 2 -m services --services

# Rewrite the fixtures, the record of verdicts, the tables of SPEC.md and the design file's schema.
generate: $(VENV)/.installed
	$(BIN)/budgetproof fixtures --record proofs/verdicts.json
	$(BIN)/budgetproof mistakes
	$(BIN)/budgetproof matrix --spec SPEC.md
	$(BIN)/budgetproof init --schema > docs/design.schema.json

# Have cvc5 confirm every proof, fail if the fixtures or the verdicts are stale, and prove that the
# reference takes the model's steps.
verify: $(VENV)/.installed-dev
	$(BIN)/budgetproof prove --recheck cvc5
	$(BIN)/budgetproof fixtures --record proofs/verdicts.json --check
	$(BIN)/budgetproof mistakes --check
	$(BIN)/budgetproof matrix --spec SPEC.md --check
	$(BIN)/budgetproof refine

# The prover against itself, and `check` against an exhaustive search on some designs of each family.
crosscheck: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 tests/kernel/test_self.py
	$(BIN)/python -m tests.benchmarks.crosscheck all --first 1 --designs 8

# What does not fit into the 25 minutes of .ci/run. The workflow runs it as a job of its own.
slow: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal -m slow

# Run the tests with the lowest version of each dependency that pyproject.toml allows. The agent
# frameworks are left out, since they would raise those versions.
LOWEST ?= .venv-lowest
TESTS ?= -n auto --dist worksteal
lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/pytest -q $(TESTS)

$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[cvc5]'
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) itf-py jsonschema markdown-it-py networkx pytest-xdist
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed
