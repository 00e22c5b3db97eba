BIN := .venv/bin
VERSION := $(shell cat .python-version)
PYTHON ?= $(shell for python in python$(VERSION) python3; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null && echo $$python && break; done)
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt --editable

# Tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

# The markers in pyproject.toml.
SUITES := $(shell sed -n '/^markers = /,/^]/s/^ *"\([a-z_]*\):.*/\1/p' pyproject.toml)

.PHONY: $(SUITES) install dev demo test lint kernels chaos soak bench quality pins

install: .venv/installed

dev: .venv/installed-dev

demo: install
	$(BIN)/herdless demo $(ARGS)

# More processes than cores, as many tests wait for a server.
test: dev
	$(MAKE) --jobs 2 lint kernels
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile $(ARGS)

$(SUITES): kernels
	$(BIN)/python -m pytest -m $@ $(ARGS)

lint: | $(BIN)/mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

kernels: dev
	$(BIN)/python -m tests.support.kernels

chaos: kernels
	$(BIN)/python -m tests.chaos $(ARGS)

soak: kernels
	$(BIN)/python -m tests.chaos.soak $(ARGS)

bench: kernels
	$(BIN)/python -m benchmarks $(ARGS)

quality: dev
	$(BIN)/python -m benchmarks.quality $(ARGS)

# Pins what pyproject.toml has gained. ARGS=--upgrade moves the existing pins too.
pins: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version $(VERSION) --extra dev --no-header --no-annotate \
		--output-file constraints.txt pyproject.toml $(ARGS)

$(BIN)/pip:
	$(or $(PYTHON),$(error herdless needs Python $(VERSION) or later: install it, or name it with PYTHON=...)) -m venv .venv

$(BIN)/mypy $(BIN)/uv:
	$(MAKE) dev

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed
