# Every target does its own set-up. It needs Python, make and a package index.

BIN := $(CURDIR)/.venv/bin
UV := .uv/bin/uv
INSTALL := $(UV) pip install --quiet --compile-bytecode --python .venv --constraint constraints.txt
QUICK := .cache/quick

export PATH := $(BIN):$(CURDIR)/.uv/bin:$(PATH)
export NO_MKDOCS_2_WARNING := 1

.PHONY: site serve test quick install lock

site: .venv/.base ## Build the site into build/, and verify it
	$(BIN)/mkdocs build --strict
	$(BIN)/headstart verify --complete

serve: .venv/.base ## Preview the site
	$(BIN)/mkdocs serve

install: .venv/.all ## Install everything into .venv

test: export UV_PYTHON_DOWNLOADS := never
test: .venv/.all ## Lint, type-check and test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile

quick: .venv/.all ## Run a small study of every model, and build its site in .cache/quick
	$(BIN)/headstart run data/quick.toml --output $(QUICK)/results.parquet --replace-stale
	rm -rf $(QUICK)/study
	$(BIN)/headstart init $(QUICK)/study --from $(QUICK)/results.parquet >/dev/null
	cd $(QUICK)/study && $(BIN)/mkdocs build --strict && $(BIN)/headstart verify --complete
	@echo "Open $(QUICK)/study/build/results/index.html"

lock: $(UV) ## Pin every library at its newest allowed version
	$(UV) pip compile --quiet --upgrade --universal --all-extras --group dev --no-annotate \
		--no-header --python-version 3.12 pyproject.toml --output-file constraints.txt

$(UV):
	cd / && python3 -m venv $(CURDIR)/.uv
	.uv/bin/pip install --quiet --disable-pip-version-check uv

.venv/pyvenv.cfg: | $(UV)
	$(UV) venv --quiet --allow-existing .venv

.venv/.base: pyproject.toml constraints.txt | .venv/pyvenv.cfg $(UV)
	$(INSTALL) --editable .
	touch $@

.venv/.all: pyproject.toml constraints.txt | .venv/pyvenv.cfg $(UV)
	$(INSTALL) --editable '.[compute,cluster]' --group dev
	touch $@ .venv/.base
