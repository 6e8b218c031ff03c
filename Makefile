# Short commands over the CMake presets. CMAKE_FLAGS adds options, such as -DTUBULA_WERROR=ON.
CMAKE_FLAGS ?=
JOBS ?= $(shell scripts/job-count)
PREFIX ?= /usr/local
SANITIZER_TOOLS ?= memcheck racecheck

GPU_TESTS := build/bin/tubula_tests --gtest_filter='*cuda*'
build_preset = cmake --preset $(1) $(CMAKE_FLAGS) && cmake --build --preset $(1) --parallel $(JOBS)

.PHONY: build demo test test-gpu sanitize-gpu lint release cpu install clean build-tests
.NOTPARALLEL:

build:
	$(call build_preset,default)

demo:
	scripts/install-packages build
	$(call build_preset,default)
	scripts/demo build/bin/tubula build/demo

test: build-tests
	scripts/install-python-packages test
	ctest --preset dev --parallel $(JOBS) --no-tests=error
	.venv/bin/pytest tests

test-gpu: build-tests
	$(GPU_TESTS)

sanitize-gpu: build-tests
	for tool in $(SANITIZER_TOOLS); do compute-sanitizer --tool $$tool --error-exitcode 1 $(GPU_TESTS) || exit; done

# FILES narrows the check to some files.
lint:
	scripts/install-packages build test lint
	scripts/install-python-packages lint
	cmake --preset dev $(CMAKE_FLAGS)
	JOBS=$(JOBS) scripts/lint $(FILES)

release cpu:
	$(call build_preset,$@)

install: release
	cmake --install build-release --prefix "$(PREFIX)"

clean:
	rm -rf build build-release build-cpu

build-tests:
	scripts/install-packages build test
	$(call build_preset,dev)
