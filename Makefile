# Every target first installs what it needs into .venv, at the versions pinned in envs/.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint envs/requirements.txt --editable
LONG := $(addprefix benchmarks/,calibration.py scale.py training.py)
BENCHMARKS := $(filter-out $(LONG),$(shell grep -l '__main__' benchmarks/*.py))

.PHONY: report test lint bench bench-calibration bench-scale test-install test-cluster

# Settings go in ARGS: make report ARGS="--config ev_eye=DIR"
report: .venv/workflow.stamp
	$(BIN)/snakemake -j8 report $(ARGS)

test: lint
	$(BIN)/mypy
	$(BIN)/pytest

lint: .venv/dev.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint
	$(BIN)/lint-imports

# All benchmarks run, and the target then fails if any did.
bench: .venv/dev.stamp results/models/pupil_unet.onnx
	@failed=0; for script in $(BENCHMARKS); do \
		echo "== $$script"; $(BIN)/python $$script || failed=1; \
	done; exit $$failed

bench-calibration: .venv/dev.stamp
	$(BIN)/python benchmarks/calibration.py

bench-scale: .venv/dev.stamp
	@failed=0; for script in benchmarks/scale.py benchmarks/training.py; do \
		echo "== $$script"; $(BIN)/python $$script || failed=1; \
	done; exit $$failed

# Installs the wheel and the last commit into a new environment, away from the checkout.
test-install: .venv/workflow.stamp
	tests/install/run

# Needs root and Debian's slurm-wlm and munge.
test-cluster: .venv/dev.stamp
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/cluster/run

results/models/pupil_unet.onnx: | .venv/workflow.stamp
	$(BIN)/snakemake -j8 train_detector

.venv/workflow.stamp: pyproject.toml envs/requirements.txt | $(BIN)/python
	$(INSTALL) '.[workflow]'
	touch $@

.venv/dev.stamp: pyproject.toml envs/requirements.txt | $(BIN)/python
	$(INSTALL) '.[workflow,dev]'
	touch .venv/workflow.stamp $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
