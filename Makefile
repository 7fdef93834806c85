PYTHON ?= python3
BIN := .venv/bin
RELEASE := abce5235
RELEASED := .venv/release-$(RELEASE)

.PHONY: demo test lint stubs test-live bench bench-release bench-corpus score

demo: .venv/.runtime
	$(BIN)/backporter demo

test: lint
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy examples scripts
	$(BIN)/lint-imports
	$(BIN)/python scripts/stubs.py --check

stubs: .venv/.dev
	$(BIN)/python scripts/stubs.py
	$(BIN)/python scripts/reference.py

test-live: .venv/.dev
	$(BIN)/pytest -m live

bench: .venv/.dev .venv/peer/bin/cve-agent $(RELEASED)
	$(BIN)/python -m compileall -q proto executor orchestrator
	$(BIN)/python tests/bench/speed.py --peer .venv/peer --release $(RELEASED)

bench-release: .venv/.dev $(RELEASED)
	$(BIN)/python -m compileall -q proto executor orchestrator
	$(BIN)/python tests/bench/speed.py --release $(RELEASED)

bench-corpus: .venv/.dev $(RELEASED)
	$(BIN)/python -m compileall -q proto executor orchestrator
	$(BIN)/python tests/bench/speed.py --release $(RELEASED) --mirrors $(or $(MIRRORS),$(error give MIRRORS=DIR))

score: .venv/.runtime
	$(BIN)/python tests/bench/score.py --mirrors $(or $(MIRRORS),$(error give MIRRORS=DIR)) $(SCORE)

.venv/peer/bin/cve-agent:
	$(PYTHON) -m venv .venv/peer
	.venv/peer/bin/pip install --quiet --disable-pip-version-check yocto-security-tools==1.3

$(RELEASED): | $(BIN)/pip
	git archive --output $@.tar --prefix $@/ $(RELEASE) proto executor orchestrator
	tar -xf $@.tar && rm $@.tar
	$(BIN)/python -m compileall -q $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	$(BIN)/python -m compileall -q proto executor orchestrator
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	$(BIN)/python -m compileall -q proto executor orchestrator
	touch $@ .venv/.runtime
