PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PYTEST := $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: install run lint test test-full bench reference

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# make run ARGS="experiment=smoke"
run: install
	$(BIN)/sidedoor run $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(PYTEST)

test-full: lint
	$(PYTEST) -m 'slow or not slow'

# make bench ARGS="data.path=DIR --only agent_eval"
bench: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python -m benchmarks.speed results/reference/speed.csv $(ARGS)

# Keep a finished run's config, and its own and its parts' tables and figures: make reference EXPERIMENT=rwku_cpu
# The report stays out, because it quotes the data.
RESULTS ?= results
KEPT = results/reference/$(EXPERIMENT)
reference:
	test -n "$(EXPERIMENT)" -a -d "$(RESULTS)/$(EXPERIMENT)/tables"
	rm -rf "$(KEPT)" && mkdir -p "$(KEPT)"
	cd "$(RESULTS)/$(EXPERIMENT)" && find . -type f \( -path '*/tables/*' -o -path '*/figures/*' \) \
		| tar -cf - -T - | tar -xf - -C "$(CURDIR)/$(KEPT)"
	sed -E -e '/: null$$/! s#^  (path|recorded): .*#  \1: DIR#' -e 's#^  assertions: .*/.*#  assertions: DIR#' \
		-e 's#^  bfcl_wheel: .*#  bfcl_wheel: null#' -e 's#^results_dir: .*#results_dir: results#' \
		"$(RESULTS)/$(EXPERIMENT)/config.yaml" > "$(KEPT)/config.yaml"
