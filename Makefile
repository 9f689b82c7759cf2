BIN := .venv/bin
UV ?= $(or $(shell command -v uv),.tools/uv/bin/uv)
export UV
MARKS := not thorough

.PHONY: install demo test test-all pytest test-docker lint format protos constraints bench

install: .venv/installed

demo: install
	$(BIN)/showsay demo

test: install
	$(MAKE) --no-print-directory --jobs 2 lint pytest

test-all:
	$(MAKE) --no-print-directory test MARKS=

# Tests run side by side, so each keeps to one thread.
pytest: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m '$(MARKS)'

test-docker: install
	$(BIN)/python -m tests.deploy.rehearsal docker

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	cd protos && ../$(BIN)/buf lint
	$(BIN)/buf breaking protos --against tests/golden/contracts.binpb

format: install
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

protos: install
	$(BIN)/python scripts/generate_protos.py
	$(BIN)/python scripts/describe_protos.py

bench: install
	$(BIN)/python -m benchmarks

constraints: | $(UV)
	$(UV) pip compile --quiet pyproject.toml --extra all --group dev --python-version $$(cat .python-version) \
		--upgrade --no-header --no-annotate --output-file constraints.txt

.venv/installed: pyproject.toml constraints.txt .python-version | $(UV)
	$(UV) venv --quiet --allow-existing .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode \
		--constraints constraints.txt --editable '.[all]' --group dev
	$(BIN)/python -m compileall -q src services
	$(BIN)/showsay prepare || echo "The encoders will be fetched when they are first needed."
	touch $@

.tools/uv/bin/uv:
	python3 -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv
