# Every target sets up what it needs. `make demo` and `make test` need only python3, make and git.

PYTHON ?= python3
VENV   ?= .venv
BIN    := $(VENV)/bin
CACHE  ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/radkit

export RADKIT_CONSUMERS ?= $(CACHE)/consumers
export RADKIT_REFERENCE ?= $(CACHE)/reference/bin

# The tests start hundreds of Python processes, and each would compile radkit anew.
unexport PYTHONDONTWRITEBYTECODE

# Tests in these folders need more than Python and git, and have targets of their own.
SPECIAL := interop consumers browser

.PHONY: demo notebooks test lint explore interop test-consumers test-browser bench

demo: $(VENV)/.radkit
	@$(BIN)/radkit demo

notebooks: $(VENV)/.notebooks
	@$(BIN)/radkit notebooks

test: $(VENV)/.dev
	$(BIN)/pytest $(SPECIAL:%=--ignore=tests/%)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Seeded fault schedules on the real code. A failure prints the command that replays it.
explore: $(VENV)/.radkit
	$(BIN)/radkit lab explore --seeds 3000

# Needs cargo, once.
interop: $(VENV)/.dev $(RADKIT_REFERENCE)/git-remote-rad
	$(BIN)/pytest tests/interop

# Needs Node.js and npm.
test-consumers: $(VENV)/.consumers $(RADKIT_CONSUMERS)/node_modules/mermaid
	$(BIN)/pytest tests/consumers

# Needs chromium on the PATH.
test-browser: $(VENV)/.browser
	$(BIN)/pytest tests/browser

bench: $(VENV)/.dev $(RADKIT_REFERENCE)/git-remote-rad
	$(BIN)/python -m tests.benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.radkit: pyproject.toml | $(BIN)/python
	@echo "Installing radkit into $(VENV)"
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

# The rest of the file's name is that of an extra in pyproject.toml.
$(addprefix $(VENV)/.,notebooks dev consumers browser): $(VENV)/.%: pyproject.toml | $(BIN)/python
	@echo "Installing radkit[$*] into $(VENV)"
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@

$(RADKIT_CONSUMERS)/node_modules/mermaid:
	mkdir -p $(RADKIT_CONSUMERS)
	npm install --prefix $(RADKIT_CONSUMERS) --no-package-lock --no-audit --no-fund --ignore-scripts \
		mermaid@11 jsdom@24

$(CACHE)/reference/bin/git-remote-rad:
	CARGO_TARGET_DIR=$(CACHE)/reference-build cargo install --locked --root $(CACHE)/reference \
		radicle-node@0.21.1 radicle-cli@0.23.0 radicle-remote-helper@0.18.1
	rm -rf $(CACHE)/reference-build
