# Each target sets up what it needs in .venv, with only Python 3.11+ and make.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint faults fuzz kafka

demo: .venv/.fast  # make demo FILE=events.csv ARGS="--label spam --stay"
	@$(BIN)/nbstream demo $(if $(FILE),"$(FILE)") $(ARGS)

test: .venv/.dev  # make test ARGS="-k snapshot"
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

faults: .venv/.dev  # the long runs: faults on one and three brokers, memory and leaks
	$(BIN)/pytest tests/faults --long --timeout 1800 -s $(ARGS)

fuzz: .venv/.dev  # the JSON scanner against orjson, guided by coverage, for ten minutes
	$(INSTALL) atheris
	NUMBA_DISABLE_JIT=1 $(BIN)/python -m tests.codecs.fuzz -max_total_time=600 $(ARGS)

kafka:  # on 127.0.0.1:$KAFKA_PORT; needs Java 17+ and Maven
	@$(PYTHON) -m tests.support.apache_kafka

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.%: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable ".[$*]"
	@touch $@

# Benchmarks print Markdown. Those with a broker need Java 17+ and Maven.
#   make bench-throughput ARGS="--workloads adult --modes score"
DATA ?= ../shared/data
BENCHMARKS := bench-throughput bench-latency bench-interfaces bench-scaling bench-memory

.PHONY: bench accuracy soak $(BENCHMARKS)

bench:  # one at a time, even under -j
	@$(MAKE) --no-print-directory -j1 $(filter-out bench-memory,$(BENCHMARKS))

accuracy soak $(BENCHMARKS): .venv/peers
	@$(BIN)/python -m benchmarks.$(@:bench-%=%) --data "$(DATA)" $(ARGS)

bench-throughput: .venv-quix/peers

.venv/peers: benchmarks/requirements.txt .venv/.fast
	@$(INSTALL) --requirement $<
	@touch $@

.venv-quix/peers: benchmarks/requirements-quix.txt
	@$(PYTHON) -m venv $(@D)
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
