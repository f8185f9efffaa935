PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FOLDERS := formats models pipelines report runners transforms

.PHONY: bench demo test test-flink lint types

$(VENV)/installed: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev,images,kafka]'
	touch $@

demo: $(VENV)/installed
	$(BIN)/groundswell demo --out build/demo

test: $(VENV)/installed
	$(BIN)/pytest --quiet --numprocesses 2

test-flink: $(VENV)/installed
	$(BIN)/pytest --quiet tests/flink

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow setup.py's package_dir, so it reads a tree of links laid out as installed.
types: $(VENV)/installed
	mkdir -p build/types/groundswell
	find build/types -xtype l -delete 2>/dev/null || true
	ln -sf $(abspath $(wildcard groundswell/*.py) groundswell/commands $(FOLDERS)) build/types/groundswell/
	cd build/types && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml --package groundswell

SHARED ?= ../shared

build/peer/installed: Makefile
	$(PYTHON) -m venv build/peer
	build/peer/bin/pip install --quiet --no-deps twembeddings==0.4.0
	build/peer/bin/pip install --quiet --no-warn-conflicts pandas pyarrow scikit-learn unidecode tqdm river
	touch $@

bench: $(VENV)/installed build/peer/installed
	$(BIN)/python benchmarks/speed.py $(SHARED) --peers build/peer/bin/python $(if $(ONLY),--only $(ONLY))
