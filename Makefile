# Short names for the usual jobs. Each sets up what it needs, then hands over to CMake.

BUILD ?= build
PREFIX ?= /usr/local
WERROR ?= OFF

VENV := $(CURDIR)/.venv/bin
CMAKE := "$(VENV)/cmake"
CTEST := scripts/in-memory "$(VENV)/ctest" --output-on-failure --no-tests=error --parallel
PYTHON := "$(VENV)/python"
CONFIGURE := $(CMAKE) -S . -G Ninja -DCMAKE_MAKE_PROGRAM="$(VENV)/ninja" \
	-DEVTOK_WERROR=$(WERROR) $(CMAKE_ARGS) >/dev/null

WITH_PACKAGE := EVTOK_BUILD="$(abspath $(BUILD))" PYTHONPATH="$(abspath $(BUILD))/python"
PYTEST := scripts/in-memory $(PYTHON) -m pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal
GPU_MAKE = $(MAKE) --no-print-directory --file cuda/Makefile --jobs "$$(getconf _NPROCESSORS_ONLN)"

# Packages are installed without bytecode, so Python must keep what it compiles on first use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: all package test-programs test test-slow test-oldest test-spark test-torch test-install demo bench parity
.PHONY: docs test-docs
.PHONY: cuda test-cuda test-gpu bench-gpu
.PHONY: lint format sanitize asan tsan fuzz install wheel clean help
.NOTPARALLEL:

all: ## build the command, build/evtok
	@scripts/setup build
	@$(CONFIGURE) -B $(BUILD)
	@$(CMAKE) --build $(BUILD) --target evtok

package: ## build the Python package, for PYTHONPATH=build/python
	@scripts/setup build package
	@$(CONFIGURE) -B $(BUILD) -DEVTOK_PACKAGE=ON
	@$(CMAKE) --build $(BUILD) --target evtok_python

test-programs:
	@scripts/setup build package test
	@$(CONFIGURE) -B $(BUILD) -DEVTOK_TESTS=ON -DEVTOK_PACKAGE=ON
	@$(CMAKE) --build $(BUILD)

test: test-programs ## run the C tests, then the quick Python tests, or those that ARGS give pytest
	@$(CTEST) --test-dir $(BUILD)
	@$(WITH_PACKAGE) $(PYTEST) $(or $(ARGS),-m "not slow")

test-slow: test-programs ## run the other Python tests: large inputs, buckets, Dask and public data
	@$(WITH_PACKAGE) $(PYTEST) -m slow $(ARGS)

test-oldest: test-programs ## run the Python tests on the oldest pyarrow that the package allows
	@$(PYTHON) -m pip install --quiet --disable-pip-version-check --no-deps --upgrade --no-compile \
		--target $(BUILD)/oldest --requirement requirements/oldest.txt
	@$(WITH_PACKAGE):"$(abspath $(BUILD))/oldest" $(PYTEST) $(ARGS)

test-spark: all package ## build on real Spark, read what it writes, and compare listings with its own
	@scripts/setup test spark
	@EVTOK_TEST_SPARK=1 $(WITH_PACKAGE) $(PYTHON) -m pytest tests/spark $(ARGS)

test-torch: all package ## train with PyTorch, Lightning, Transformers and fastpragma's model; ARGS go to pytest
	@scripts/setup test torch training
	@$(WITH_PACKAGE) $(PYTHON) -m pytest tests/training $(ARGS)
	@$(WITH_PACKAGE) scripts/parity tests/parity/test_fastpragma_model.py

test-install: ## install the wheel, and the last commit from git, in new environments; run a job in each
	@scripts/setup build package
	@scripts/test-install $(BUILD)/wheel

cuda: ## build the optional GPU library, build/libevtok_cuda.so
	@test -n "$(NVCC)" || scripts/find-nvcc >/dev/null || scripts/setup cuda
	@$(GPU_MAKE) cuda

test-cuda: all package ## compile that library, and test it without a GPU; ARGS go to pytest
	@scripts/setup test torch cuda
	@$(GPU_MAKE) cuda host
	@$(WITH_PACKAGE) EVTOK_CUDA_LIBRARY="$(abspath $(BUILD))/libevtok_cuda_host.so" \
		$(PYTEST) tests/gpu $(ARGS)

test-gpu: ## test it on a GPU, also under compute-sanitizer; this downloads nothing
	@$(GPU_MAKE) test

bench-gpu: ## time it beside the CPU and PyTorch, with no download; ARGS go to the benchmark
	@$(GPU_MAKE) bench

docs: ## build the manual as a site, in build/site
	@scripts/setup docs
	@PATH="$(VENV):$$PATH" NO_MKDOCS_2_WARNING=1 mkdocs build --strict --site-dir $(BUILD)/site

test-docs: docs ## check that site: its links, its API pages, and that it needs no other host
	@scripts/setup test
	@EVTOK_BUILD="$(abspath $(BUILD))" $(PYTHON) -m pytest --noconftest tests/site $(ARGS)

demo: all ## build the bank example, and show one history
	$(BUILD)/evtok build examples/bank/spec.yaml -o $(BUILD)/demo --overwrite
	$(BUILD)/evtok show $(BUILD)/demo

bench: all package ## time evtok beside other tools; ARGS go to the benchmark
	@scripts/setup bench spark
	@$(CMAKE) --build $(BUILD) --target evtok_bench_tools
	@$(WITH_PACKAGE) $(PYTHON) -m bench $(ARGS)

parity: all package ## compare outputs with the tools that evtok replaces; ARGS go to scripts/parity
	@$(WITH_PACKAGE) scripts/parity $(ARGS)

lint: ## check includes and the layout of all code, then run ruff, mypy and clang-tidy
	@scripts/setup build package lint cuda
	@$(CONFIGURE) -B $(BUILD) -DEVTOK_TESTS=ON -DEVTOK_PACKAGE=ON
	@scripts/lint $(BUILD)

format: ## lay out all code
	@scripts/setup format
	@scripts/c-files | xargs "$(VENV)/clang-format" -i
	@"$(VENV)/ruff" check --quiet --select I --fix
	@"$(VENV)/ruff" format --quiet

sanitize: asan tsan ## run the C tests under ASan with UBSan, then under TSan

asan: SANITIZERS := address,undefined,float-cast-overflow
tsan: SANITIZERS := thread
asan tsan:
	@scripts/setup build sanitize
	@$(CONFIGURE) -B $(BUILD)/$@ -DEVTOK_TESTS=ON -DEVTOK_COMMAND=OFF -DEVTOK_SANITIZE=$(SANITIZERS)
	@$(CMAKE) --build $(BUILD)/$@
	@scripts/sanitized $(CTEST) --test-dir $(BUILD)/$@

fuzz: SECONDS := 300
fuzz: TARGETS := $(basename $(notdir $(wildcard fuzz/*.c)))
fuzz: ## fuzz each of TARGETS (all of fuzz/*.c) for SECONDS (300), under ASan with UBSan
	@scripts/setup build sanitize fuzz
	@$(CONFIGURE) -B $(BUILD)/fuzz -DCMAKE_C_COMPILER=clang -DEVTOK_TESTS=ON -DEVTOK_COMMAND=OFF \
		-DEVTOK_SANITIZE=fuzzer-no-link,address,undefined,float-cast-overflow
	@$(CMAKE) --build $(BUILD)/fuzz --target $(TARGETS:%=fuzz_%)
	@scripts/fuzz $(BUILD)/fuzz $(SECONDS) $(TARGETS)

install: ## install the command, its completions, the C libraries and their headers under PREFIX
	@scripts/setup build
	@$(CONFIGURE) -B $(BUILD)
	@$(CMAKE) --build $(BUILD) --target evtok evtok_shared evtok_arrow_shared evtok_completions
	@$(CMAKE) --install $(BUILD) --prefix "$(PREFIX)"

wheel: ## build a manylinux wheel in dist/; it needs micromamba
	@scripts/wheel $(BUILD)/wheel dist

clean: ## remove what was built, but not .venv
	rm -rf $(BUILD)

help: ## print this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s%s\n", $$1, $$2 }' Makefile
