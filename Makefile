PYTHON ?= python3
BIN := .venv/bin

.PHONY: test pytest lint test-optional demo docs bench

test: .venv/installed
	$(MAKE) -j 2 lint pytest

# Tests start many processes, which need not each compile the source.
# With worksteal each worker starts on its own half, so few studies are built and few kernels compiled twice.
# -rs lists the tests that were skipped, and why.
pytest: .venv/installed
	$(BIN)/python -m compileall -q geoloc
	$(BIN)/pytest -q -n 2 --dist worksteal -rs

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs from a wheel and a git URL, with the lowest allowed versions and with the newest Python on the PATH.
# Also runs against Prism and Bluesky's servers: see docs/crawling.md. And llama.cpp's: see docs/ask.md.
test-optional: .venv/installed
	$(BIN)/pytest -q -rs -m optional

demo: .venv/installed
	$(BIN)/geoloc demo

docs: .venv/installed
	$(BIN)/python -m scripts.command_reference > docs/commands.md

bench: .venv/installed .peers/installed
	for suite in first_run loading tables geocoding crawling network words hybrid streams asking estimate areas reporting scale; do \
		$(BIN)/python -m benchmarks.$$suite || exit; \
	done

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.peers/installed:
	$(PYTHON) -m venv .peers
	.peers/bin/pip install --quiet carmen 'setuptools<80' local-geocode tidy_tweet
	touch $@
