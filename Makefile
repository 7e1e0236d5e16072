# Needs only Python 3.11 or later. Each target builds the environment that it needs in $(VENV).

VENV ?= .venv
BIN := $(VENV)/bin
# The last Python 3 that every pin of constraints.txt has a wheel for. A later one is a last resort, and gets no pins.
LAST_PINNED := 14
NAMES := python3 python3.14 python3.13 python3.12 python3.11 python
# The first of the programs $(1) that is Python 3.11 to 3.$(2).
find_python = $(shell for name in $(1); do \
	$$name -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, $(2)))' 2>/dev/null && echo $$name && break; done)
PYTHON ?= $(or $(call find_python,$(NAMES),$(LAST_PINNED)),$(call find_python,$(NAMES),99))
NEW_VENV = $(or $(PYTHON),$(error fitserve needs Python 3.11 or later. Name one with PYTHON=/path/to/python)) -m venv
PINS = $(if $(call find_python,$(BIN)/python,$(LAST_PINNED)),--constraint constraints.txt,$(warning \
	The pinned versions have no wheels for this Python, so the newest are installed))
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check $(PINS)

# Without cached bytecode, every process of a test would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test soak bench lint format constraints

# Flags go in ARGS, as in: make run ARGS='--port 9000'
run: $(VENV)/installed
	exec $(BIN)/fitserve serve $(ARGS)

# Files start in the order of their names, so the slow ones of tests/e2e come first and both cores end together.
test: $(VENV)/installed-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

# Kills a busy server at random moments, and checks after each restart that nothing was lost.
SOAK_ROUNDS ?= 200
SOAK_SEED ?= 0
soak: $(VENV)/installed-dev
	SOAK_ROUNDS=$(SOAK_ROUNDS) SOAK_SEED=$(SOAK_SEED) $(BIN)/python -m pytest -s tests/e2e/test_crashes.py

# One benchmark, on a tenth of the rows: make bench ARGS='fitting --scale 0.1'
bench: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: $(VENV)/installed-dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# Pins the newest versions. Run it with Python 3.11, the oldest that they must suit, and then check LAST_PINNED.
constraints:
	$(NEW_VENV) --clear .venv-pins
	.venv-pins/bin/python -m pip install --quiet --editable '.[dev]'
	.venv-pins/bin/python -m pip freeze --exclude-editable > constraints.txt
	rm -r .venv-pins

$(BIN)/pip:
	$(NEW_VENV) $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	touch $(VENV)/installed $@
