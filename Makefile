PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: claims quick paper paper-lm test test-fast lint bench

claims: $(VENV)/installed
	$(BIN)/pytest claims/ $(ARGS)

quick: $(VENV)/installed
	$(BIN)/pytest claims/shown $(ARGS)

paper: $(VENV)/installed
	$(BIN)/pytest examples/paper --claims-report=report/paper $(ARGS)

paper-lm: $(VENV)/installed
	$(BIN)/pytest examples/paper_lm --claims-report=report/paper-lm $(if $(MODEL),-o model="$(MODEL)") $(ARGS)

test: $(VENV)/installed
	$(BIN)/pytest tests $(ARGS)

test-fast: $(VENV)/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest tests -m "not slow" -n auto --dist worksteal $(ARGS)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/installed
	$(BIN)/pytest benchmarks --benchmark-columns=min,median,rounds $(ARGS)

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
