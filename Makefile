# Short commands over the CMake presets. CMAKE_FLAGS adds options, such as -DTUBULA_WERROR=ON.
CMAKE_FLAGS ?=
JOBS ?= $(shell scripts/job-count)
PREFIX ?= /usr/local
SANITIZER_TOOLS ?= memcheck racecheck

GPU_TESTS := build/bin/tubula_tests --gtest_filter='*cuda*'
build_preset = cmake --preset $(1) $(CMAKE_FLAGS) && cmake --build --preset $(1) --parallel $(JOBS)

.PHONY: build demo test test-gpu sanitize sanitize-gpu bench score docs lint release cpu wheel install clean
.PHONY: build-tests build-sanitized
.NOTPARALLEL:

build:
	$(call build_preset,default)

demo:
	scripts/install-packages build
	$(call build_preset,default)
	scripts/demo build/bin/tubula build/demo

test: build-tests
	scripts/install-packages view
	scripts/install-python-packages dask
	scripts/install-python-packages train
	scripts/install-python-packages view
	ctest --preset dev --parallel $(JOBS) --no-tests=error
	.venv/bin/pytest --numprocesses $(JOBS) --dist loadfile tests --ignore tests/view
	.venv/bin/pytest tests/view

test-gpu: build-tests
	scripts/install-python-packages dask
	scripts/install-python-packages train
	$(GPU_TESTS)
	.venv/bin/pytest tests/python/test_gpu.py tests/python/*/test_gpu.py

sanitize: build-tests build-sanitized
	JOBS=$(JOBS) scripts/sanitize

sanitize-gpu: build-tests
	for tool in $(SANITIZER_TOOLS); do compute-sanitizer --tool $$tool --error-exitcode 1 $(GPU_TESTS) || exit; done

# BENCH_FLAGS takes --quick and --device cpu.
bench: build-tests
	scripts/install-python-packages bench
	.venv/bin/python bench/run.py $(BENCH_FLAGS)

# SCORE_FLAGS takes --quick, --only PATTERN and --device cuda.
score: build
	scripts/install-python-packages score
	.venv/bin/python bench/score.py $(SCORE_FLAGS)

docs: build
	scripts/install-python-packages docs
	.venv/bin/mkdocs build

# FILES narrows the check to some files.
lint:
	scripts/install-packages build test lint
	scripts/install-python-packages test
	scripts/install-python-packages lint
	cmake --preset dev $(CMAKE_FLAGS)
	JOBS=$(JOBS) scripts/lint $(FILES)

release cpu:
	$(call build_preset,$@)

wheel:
	scripts/install-packages build wheel
	JOBS=$(JOBS) CMAKE_FLAGS="$(CMAKE_FLAGS)" scripts/build-wheel

install: release
	cmake --install build-release --prefix "$(PREFIX)"

clean:
	rm -rf build build-release build-cpu build-sanitize build-wheel-* dist

# CMake finds nanobind in .venv.
build-tests:
	scripts/install-packages build test
	scripts/install-python-packages test
	$(call build_preset,dev)

build-sanitized:
	$(call build_preset,sanitize)
