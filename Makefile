# Every target first installs what it needs into .venv, at the versions pinned in envs/.
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --no-compile --constraint envs/requirements.txt --editable
# Unlike pip, on all cores and without the packages' own tests. A few files are not for this Python.
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j0 -x /tests/ .venv/lib src || true
SOURCES := pyproject.toml envs/requirements.txt .venv/pyvenv.cfg
LONG := $(addprefix benchmarks/,calibration.py scale.py training.py)
BENCHMARKS := $(filter-out $(LONG),$(shell grep -l '__main__' benchmarks/*.py))

.PHONY: install report test lint bench bench-calibration bench-scale test-install test-cluster

# The tracker alone, without PyTorch.
install: .venv/tracker.stamp
	@echo "Next: source .venv/bin/activate"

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

.venv/tracker.stamp: $(SOURCES)
	$(INSTALL) .
	$(COMPILE)
	touch $@

.venv/workflow.stamp: $(SOURCES)
	$(INSTALL) '.[workflow]'
	$(COMPILE)
	touch .venv/tracker.stamp $@

.venv/dev.stamp: $(SOURCES)
	$(INSTALL) '.[workflow,dev]'
	$(COMPILE)
	touch .venv/tracker.stamp .venv/workflow.stamp $@

# A .venv of another Python, or of one that is gone, is made anew. To name one: make PYTHON=PATH
ifeq ($(filter $(shell cat .python-version).%,$(shell $(BIN)/python --version 2>&1 || true)),)
.PHONY: .venv/pyvenv.cfg
endif
.venv/pyvenv.cfg:
	tools/make_venv
