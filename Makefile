PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder \
	$(if $(NO_SKIPS),--no-skips)

# Tests start hundreds of processes, which would each compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test quick lint bench pins

run: .venv/installed
	exec $(BIN)/benchdash serve --demo $(ARGS)

# The second pass repeats, on PostgreSQL, the tests that use Django's database. It leaves out
# the long searches, unless FULL is set.
test: .venv/installed-dev
	$(PYTEST) $(ARGS)
	$(PYTEST) --database=postgresql $(if $(FULL),,-m "not slow") $(ARGS)

quick: .venv/installed-dev
	$(PYTEST) --quick $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	data=$$(mktemp -d) && trap 'rm -rf "$$data"' EXIT && export BENCHDASH_DATA_DIR="$$data" && \
		$(BIN)/mypy && $(BIN)/python manage.py makemigrations --check --dry-run

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

# Pins the ranges in pyproject.toml. Add ARGS=--upgrade to move the pins that still fit.
pins: .venv/installed-dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate $(ARGS) \
		--custom-compile-command "make pins" pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate $(ARGS) \
		--custom-compile-command "make pins" pyproject.toml --extra dev -c requirements.txt \
		-o requirements-dev.txt

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "benchdash needs Python 3.11 or later. Name one: make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | .venv/bin/pip
	@echo "Installing into .venv. Only the first start does this."
	$(PIP) -r requirements.txt -e .
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(PIP) -r requirements-dev.txt
	@touch $@
