PYTHON ?= python3
BIN := .venv/bin
# Stubs from a newer grpcio-tools refuse the protobuf that Python 3.9 gets.
STUB_TOOLS := grpcio-tools==1.71.0

.PHONY: demo test test-slow test-all lint stubs check-stubs screenshots benchmarks rivals

demo: .venv/.run
	$(BIN)/perftui demo

test: .venv/.test
	$(BIN)/pytest -n 4 --dist worksteal -m "not slow"

test-slow: .venv/.test
	$(BIN)/pytest -n 2 --dist worksteal -m slow

test-all: test test-slow

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

stubs: .venv-stubs/.ready
	scripts/stubs.sh .venv-stubs/bin/python write

check-stubs: .venv-stubs/.ready
	scripts/stubs.sh .venv-stubs/bin/python check

screenshots: .venv/.test
	$(BIN)/python scripts/screenshots.py
	$(BIN)/python -m scripts.site_screenshots

benchmarks: .venv/.test
	$(BIN)/python -m benchmarks.overhead
	$(BIN)/python -m benchmarks.large_files
	$(BIN)/python -m benchmarks.planning
	$(BIN)/python -m benchmarks.plan_range
	$(BIN)/python -m benchmarks.time_left
	$(BIN)/python -m benchmarks.workloads
	$(BIN)/python -m benchmarks.attach
	$(BIN)/python -m benchmarks.fleet
	$(BIN)/python -m benchmarks.kubernetes
	$(BIN)/python -m benchmarks.culprit
	$(BIN)/python -m benchmarks.lockstep.detection pytest --runs 20
	$(BIN)/python -m benchmarks.lockstep.detection pytest --runs 20 --busy
	$(BIN)/python -m benchmarks.lockstep.detection pytest --slower 3 --detect 2%
	$(BIN)/python -m benchmarks.lockstep.detection pytest --slower 3 --detect 2% --busy
	$(BIN)/python -m benchmarks.lockstep.detection pytest --slower 0 --detect 5% --runs 40 --busy
	$(BIN)/python -m benchmarks.lockstep.detection pytest --slower 0 --detect 5% --runs 40
	$(BIN)/python -m benchmarks.lockstep.detection criterion
	$(BIN)/python -m benchmarks.lockstep.detection criterion --busy
	$(BIN)/python -m benchmarks.lockstep.detection google_benchmark
	$(BIN)/python -m benchmarks.lockstep.detection google_benchmark --busy
	$(BIN)/python -m benchmarks.lockstep.detection go
	$(BIN)/python -m benchmarks.lockstep.detection go --busy
	$(BIN)/python -m benchmarks.lockstep.detection vitest
	$(BIN)/python -m benchmarks.lockstep.detection vitest --busy
	$(BIN)/python -m benchmarks.lockstep.detection jmh
	$(BIN)/python -m benchmarks.lockstep.detection jmh --busy
	$(BIN)/python -m benchmarks.lockstep.detection pytest --slower 1 --detect 1% --max-time 1m --measure 'threshold = 0.005'
	$(BIN)/python -m benchmarks.lockstep.detection criterion --slower 1 --detect 1% --max-time 1m --measure 'threshold = 0.005'
	$(BIN)/python -m benchmarks.lockstep.detection google_benchmark --slower 2 --detect 2% --max-time 1m --measure 'threshold = 0.01'
	$(BIN)/python -m benchmarks.lockstep.detection asv --slower 1 --detect 1% --max-time 1m --measure 'threshold = 0.005'
	$(BIN)/python -m benchmarks.lockstep.detection emit --slower 3 --detect 3% --max-time 1m --measure 'threshold = 0.015'
	$(BIN)/python -m benchmarks.lockstep.detection go --slower 5 --detect 5% --max-time 1m --measure 'threshold = 0.025'
	$(BIN)/python -m benchmarks.lockstep.spread pytest --pairs 10
	$(BIN)/python -m benchmarks.lockstep.spread pytest --pairs 10 --busy
	$(BIN)/python -m benchmarks.lockstep.spread criterion --pairs 10
	$(BIN)/python -m benchmarks.lockstep.spread google_benchmark --pairs 10
	$(BIN)/python -m benchmarks.lockstep.spread criterion --pairs 10 --busy
	$(BIN)/python -m benchmarks.lockstep.spread google_benchmark --pairs 10 --busy
	$(BIN)/python -m benchmarks.lockstep.spread go --pairs 10
	$(BIN)/python -m benchmarks.lockstep.spread go --pairs 10 --busy
	$(BIN)/python -m benchmarks.lockstep.spread vitest --pairs 10
	$(BIN)/python -m benchmarks.lockstep.spread vitest --pairs 10 --busy
	$(BIN)/python -m benchmarks.lockstep.spread jmh --pairs 6
	$(BIN)/python -m benchmarks.lockstep.spread jmh --pairs 6 --busy
	$(BIN)/python -m benchmarks.lockstep.spread junit --pairs 5
	$(BIN)/python -m benchmarks.lockstep.spread caches_go --pairs 20
	$(BIN)/python -m benchmarks.lockstep.bias
	$(BIN)/python -m benchmarks.lockstep.bias --busy
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks.verdicts
	$(BIN)/python -m benchmarks.misses
	$(BIN)/python -m benchmarks.batching
	$(BIN)/python -m benchmarks.explain
	$(BIN)/python -m benchmarks.record
	$(BIN)/python -m benchmarks.hunt
	$(BIN)/python -m benchmarks.faults
	$(BIN)/python -m benchmarks.chaos
	$(BIN)/python -m benchmarks.network
	$(BIN)/python -m benchmarks.providers
	$(BIN)/python -m benchmarks.tui

rivals: .venv-rivals/.ready
	OPENBLAS_NUM_THREADS=1 .venv-rivals/bin/python -m benchmarks.verdicts --rivals
	.venv-rivals/bin/python -m benchmarks.asv_race

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.test .venv/.lint: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[test,$*]"
	touch $@

.venv-rivals/.ready: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-rivals
	.venv-rivals/bin/python -m pip install --quiet -r benchmarks/requirements.txt -e .
	touch $@

.venv-stubs/.ready:
	$(PYTHON) -m venv .venv-stubs
	.venv-stubs/bin/python -m pip install --quiet $(STUB_TOOLS)
	touch $@
