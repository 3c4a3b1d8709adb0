# Short names for the usual jobs. Each sets up what it needs, then hands over to CMake.

BUILD ?= build
PREFIX ?= /usr/local
WERROR ?= OFF

VENV := $(CURDIR)/.venv/bin
CMAKE := "$(VENV)/cmake"
CTEST := "$(VENV)/ctest" --output-on-failure --no-tests=error --parallel
PYTHON := "$(VENV)/python"
CONFIGURE := $(CMAKE) -S . -G Ninja -DCMAKE_MAKE_PROGRAM="$(VENV)/ninja" \
	-DEVTOK_WERROR=$(WERROR) $(CMAKE_ARGS) >/dev/null

.PHONY: all test demo bench lint format sanitize asan tsan install clean help
.NOTPARALLEL:

all: ## build the command, build/evtok
	@scripts/setup build
	@$(CONFIGURE) -B $(BUILD)
	@$(CMAKE) --build $(BUILD) --target evtok

test: ## run the C tests, then the Python tests; ARGS go to pytest
	@scripts/setup build test
	@$(CONFIGURE) -B $(BUILD) -DEVTOK_TESTS=ON
	@$(CMAKE) --build $(BUILD)
	@$(CTEST) --test-dir $(BUILD)
	@EVTOK_BUILD="$(abspath $(BUILD))" $(PYTHON) -m pytest --numprocesses=auto --maxprocesses=8 $(ARGS)

demo: all ## build the bank example, and show one history
	$(BUILD)/evtok build examples/bank/spec.yaml -o $(BUILD)/demo --overwrite
	$(BUILD)/evtok show $(BUILD)/demo

bench: all ## time evtok beside Polars; ARGS go to the benchmark
	@scripts/setup bench
	@$(PYTHON) -m bench $(ARGS)

lint: ## check the layout of all code, then run ruff, mypy and clang-tidy
	@scripts/setup build lint
	@$(CONFIGURE) -B $(BUILD) -DEVTOK_TESTS=ON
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

install: ## install the command, the libraries and the header under PREFIX
	@scripts/setup build
	@$(CONFIGURE) -B $(BUILD)
	@$(CMAKE) --build $(BUILD) --target evtok evtok_shared
	@$(CMAKE) --install $(BUILD) --prefix "$(PREFIX)"

clean: ## remove what was built, but not .venv
	rm -rf $(BUILD)

help: ## print this list
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-10s%s\n", $$1, $$2 }' Makefile
