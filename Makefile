# Needs only Python 3.11 or later. Each target sets up .venv by itself.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: serve test lint english graphs data install pins clean

serve: .venv/installed  # flags go in ARGS: make serve ARGS="--port 9000"
	$(BIN)/hdag serve $(ARGS)

test: .venv/installed-dev  # three processes fill two cores, since many tests wait for a server
	$(BIN)/python -m service.warm_up
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

english: .venv/installed  # the preset also needs WordNet, which is Debian's wordnet-base
	$(INSTALL) --editable '.[text]'
	$(BIN)/python -m spacy download en_core_web_sm

graphs: .venv/installed  # the readers of networkx's formats, PENMAN and source code
	$(INSTALL) --editable '.[graphs]'

data: .venv/installed  # the benchmarks' public data; to choose sets: make data ARGS="trecqa clinc150"
	$(BIN)/python -m benchmarks.data $(ARGS)

install: .venv/installed-dev

pins: $(BIN)/python  # renews constraints.txt, for every Python from 3.11 on
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --quiet --output-file constraints.txt

clean:  # __pycache__ also holds Numba's compiled code
	rm -rf .venv build dist *.egg-info .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache
	find . -name __pycache__ -type d -prune -exec rm -rf {} +

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hdag needs Python 3.11 or later; name one, as in: make serve PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/installed
