PYTHON ?= python3
BIN := .venv/bin

.PHONY: test lint test-optional demo docs bench

# -rs lists the tests that were skipped, and why.
test: lint
	$(BIN)/geoloc geocode README.md > /dev/null
	$(BIN)/pytest -q -n 2 -rs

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
