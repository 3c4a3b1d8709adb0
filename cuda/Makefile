# The GPU library, and the checks that run it. The top Makefile calls this one from the project's
# root. It needs no CMake and no download, so that it works on a GPU machine with no network.

BUILD ?= build
PYTHON3 ?= python3
CUDA_ARCHS ?= 80 90
# With "host", the checks run on Thrust's host back end, in place of a GPU.
BACK_END ?= cuda
OPTIMIZE ?= -O3

NVCC ?= $(shell scripts/find-nvcc)
TOOLKIT = $(shell "$(NVCC)" --dryrun -x cu -c /dev/null 2>&1 | sed -n 's/^.. TOP=//p')

LIBRARY_cuda := $(BUILD)/libevtok_cuda.so
LIBRARY_host := $(BUILD)/libevtok_cuda_host.so
LIBRARY := $(LIBRARY_$(BACK_END))

.PHONY: cuda host tidy test bench always
.DELETE_ON_ERROR:

cuda: $(LIBRARY_cuda)
host: $(LIBRARY_host)

# ---- The library ----

SOURCES := cuda/library.cc $(wildcard cuda/*.h) cuda/Makefile include/evtok.h src/device/api.h \
	src/base/hash.h src/base/word.h src/chunk/cell.h src/scheme/kvt/value_rules.h \
	src/stats/quantile.h
FLAGS := -std=c++17 -O2 -Iinclude -Isrc
STRICT := $(filter ON,$(WERROR))
CXX_FLAGS := -fPIC -fvisibility=hidden -ffp-contract=off -Wall -Wextra $(if $(STRICT),-Werror)
HOST_FLAGS = $(FLAGS) $(CXX_FLAGS) -Wpedantic -Wshadow -Wconversion \
	-isystem "$(TOOLKIT)/include/cccl" -isystem "$(TOOLKIT)/include" \
	-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP

# Later GPUs compile the last one's PTX for themselves.
NEWEST := $(lastword $(CUDA_ARCHS))
TARGETS := $(foreach arch,$(CUDA_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
	-gencode arch=compute_$(NEWEST),code=compute_$(NEWEST)

# It changes only when these do, and then the libraries are built again.
$(BUILD)/cuda-settings: always
	@mkdir -p $(@D)
	@echo '$(NVCC) $(CUDA_ARCHS) $(STRICT)' | cmp -s - $@ || echo '$(NVCC) $(CUDA_ARCHS) $(STRICT)' >$@

# CUDA's runtime is linked in and hidden, so it cannot clash with PyTorch's. NVIDIA's Python
# packages have it in lib, where nvcc does not look.
$(LIBRARY_cuda): $(SOURCES) $(BUILD)/cuda-settings
	@test -n "$(NVCC)" || { echo "nvcc is missing; name it, as in: make cuda NVCC=PATH" >&2; exit 1; }
	"$(NVCC)" -x cu $(FLAGS) $(TARGETS) --threads 0 --extended-lambda --fmad=false -lineinfo \
		$(if $(STRICT),--Werror all-warnings) $(CXX_FLAGS:%=-Xcompiler %) \
		--shared -Xlinker --exclude-libs,ALL -L"$(TOOLKIT)/lib" -o $@ $< -ldl

$(LIBRARY_host): $(SOURCES) $(BUILD)/cuda-settings
	$(CXX) $(HOST_FLAGS) $(CXXFLAGS) -shared -o $@ $<

# clang-tidy sees all but system_cuda.h.
tidy:
	@.venv/bin/clang-tidy --quiet --header-filter='(^|/)cuda/[a-z_]+\.h$$' cuda/library.cc -- \
		$(HOST_FLAGS) -fno-caret-diagnostics
	@.venv/bin/clang-tidy --quiet cuda/without_yaml.c -- $(C_FLAGS) -fno-caret-diagnostics

# ---- The Python package, from a C compiler and Python's headers alone ----

BARE := $(BUILD)/bare
C_SOURCES := $(filter-out src/spec/yaml.c src/text/nfc.c,$(shell find src cli python/ext -name '*.c')) \
	cuda/without_yaml.c
OBJECTS := $(C_SOURCES:%.c=$(BARE)/%.o)
C_FLAGS := -std=c11 $(OPTIMIZE) -DNDEBUG -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -ffp-contract=off \
	-fPIC -fvisibility=hidden -pthread -Iinclude -Isrc -Icli
PYTHON_HEADERS = $(shell $(PYTHON3) -c 'import sysconfig; print(sysconfig.get_path("include"))')

$(BARE)/python/ext/%.o: C_FLAGS += -DPy_LIMITED_API=0x030b0000 -isystem "$(PYTHON_HEADERS)"
$(BARE)/%.o: %.c
	@mkdir -p $(@D)
	@$(CC) $(C_FLAGS) -MMD -MP -c -o $@ $<
-include $(OBJECTS:.o=.d)

$(BARE)/package/evtok/_core.abi3.so: $(OBJECTS) $(wildcard python/evtok/*)
	@mkdir -p $(@D)
	@ln -sf $(abspath $(filter-out %/__pycache__,$(wildcard python/evtok/*))) $(@D)
	@$(CC) -shared -pthread -o $@ $(OBJECTS) -lm -ldl

# ---- The checks ----

READY := $(LIBRARY) $(BARE)/package/evtok/_core.abi3.so
ON_GPU := $(filter cuda,$(BACK_END))
RUN := env PYTHONPATH="$(abspath $(BARE))/package$${PYTHONPATH:+:$$PYTHONPATH}" PYTHONUNBUFFERED=1 \
	EVTOK_CUDA_LIBRARY="$(abspath $(LIBRARY))" $(if $(ON_GPU),EVTOK_TEST_GPU=1)
SANITIZER ?= $(firstword $(wildcard $(TOOLKIT)/bin/compute-sanitizer) compute-sanitizer)
# Kernels are very slow under it. These reach every one, with small sorts and with large.
SANITIZED := each_rule_with_string_ids_a_profile_and_a_second_source \
	the_device_sorts_every_row_and_makes_every_id pieces_that_are_larger_than_the_copy_buffers

# The sanitizer is not asked about failed calls: the library checks each of its own, and CUDA's
# runtime makes some that may fail.
test: $(READY)
	$(RUN) $(PYTHON3) -m unittest tests.gpu.test_bytes tests.gpu.test_arrays tests.gpu.test_errors
	@if $(PYTHON3) -c 'import hypothesis, pytest' 2>/dev/null; then \
		$(RUN) $(PYTHON3) -m pytest -q --noconftest tests/gpu/test_property.py \
			tests/training/test_device.py; \
	else echo "Without pytest and Hypothesis, the property tests and evtok.torch's are left out."; fi
ifdef ON_GPU
	@command -v "$(SANITIZER)" >/dev/null || \
		{ echo "compute-sanitizer is missing; name it, as in: make test-gpu SANITIZER=PATH" >&2; exit 1; }
	for tool in memcheck initcheck racecheck synccheck; do \
		$(RUN) "$(SANITIZER)" --tool $$tool --report-api-errors no --error-exitcode 1 \
			$(PYTHON3) -m unittest $(SANITIZED:%=tests.gpu.test_bytes.SameBytes.test_%) || exit; \
	done
endif

bench: $(READY)
	$(RUN) $(PYTHON3) -m bench.gpu --folder $(BUILD)/bench-gpu $(ARGS)
