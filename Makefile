# Each target sets up all that it needs, under build/. docs/development.md describes them.

PYTHON ?= python3
# STRICT=1 turns compiler warnings into errors. Enums are how C names whole-number constants, so
# they may be multiplied by doubles.
WARNINGS := -Wall -Wextra -Wconversion -Wno-unused-parameter -Wno-enum-float-conversion \
	$(if $(STRICT),-Werror)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -g1

# $(call files,FOLDERS,PATTERN) looks at any depth.
files = $(sort $(shell find $1 -name '$2'))
C_SOURCES := $(call files,csrc,*.[ch])
C_FILES := $(C_SOURCES) $(call files,tests benchmarks examples,*.[ch])
PACKAGE := $(C_SOURCES) $(call files,mobius,*.py) $(call files,mobius,*.pyi) \
	setup.py build_support/backend.py build_support/xxhash_header.py

# Every target uses the build that it installed. PYTHONPATH could put another one first.
unexport PYTHONPATH
# Without cached bytecode, each process that a test starts would compile NumPy and pandas again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-oldest test-sanitized bench lint lint-python lint-c format fuzz \
	fuzz-stored dist check-dist clean
.DELETE_ON_ERROR:
.SECONDARY:

demo: build/envs/demo/mobius
	$(call in,demo) python examples/demo.py

test: build/envs/test/mobius
	$(call in,test) python -m pytest $(ARGS)

# On another interpreter, such as test-3.14t, with few of the optional libraries.
test-3.%: build/envs/3.%/mobius
	$(call in,3.$*) python -m pytest -q -p no:cacheprovider $(ARGS)

# On the oldest NumPy, pandas, Polars, PyArrow and redis-py that mobius supports. The two Redis tests
# that are left out are slow, and depend little on redis-py.
test-oldest: build/envs/oldest/mobius
	$(call in,oldest) python -m pytest -q -p no:cacheprovider tests/columns tests/sharded_redis \
		-k "not has_not_seen and not under_load" $(ARGS)

# A forked child can find a lock of ASan's allocator held, so the test that forks while other
# threads allocate is left out.
test-sanitized: build/envs/sanitized/mobius
	$(call in,sanitized) PYTHONMALLOC=malloc \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so.6)" \
		python -m pytest -q -p no:cacheprovider --capture=sys \
		--deselect tests/schemes/test_threads.py::test_fork_while_other_threads_read_and_write $(ARGS)

FREE_THREADED = $(shell $(FIND_PYTHON) 3.15t 3.14t 2>/dev/null)
# Run from benchmarks/, since a `python -m mobius` started here would find this folder's package.
bench: build/envs/bench/mobius
	$(if $(FREE_THREADED),$(MAKE) build/envs/free-threaded/mobius)
	cd benchmarks && $(call in,bench) python -c \
		'import mobius, sys; assert mobius.__file__.startswith(sys.prefix), mobius.__file__'
	cd benchmarks && $(call in,bench) python run.py --write $(ARGS) \
		$(if $(FREE_THREADED),--free-threaded "$(CURDIR)/build/envs/free-threaded/bin/python")

lint: lint-python lint-c

# stubtest gets the stub under the extension's own name. It would take the names in mobius._native
# for imports, and not report those that the stub lacks.
lint-python: build/envs/test/mobius build/envs/test/linters
	$(call in,test) ruff check
	$(call in,test) ruff format --check
	$(call in,test) mypy
	@mkdir -p build/stub && cp mobius/_native.pyi build/stub/_mobius.pyi
	cd build/stub && $(call in,test) python -m mypy.stubtest _mobius \
		--allowlist ../../build_support/stubtest_allowlist.txt --ignore-unused-allowlist

lint-c: $(patsubst %,build/tidy/%.ok,$(filter %.c,$(C_FILES))) build/envs/clang/libraries
	@$(call in,clang) clang-format --dry-run --Werror $(C_FILES)

build/tidy/%.ok: % $(filter %.h,$(C_FILES)) .clang-tidy build/envs/clang/libraries build/include/xxhash.h
	@echo clang-tidy $<
	@$(call in,clang) clang-tidy --quiet $< -- $(CORE_FLAGS) -isystem $(call headers_of,clang)
	@mkdir -p $(@D) && touch $@

format: build/envs/test/linters build/envs/clang/libraries
	$(call in,test) ruff format
	@$(call in,clang) clang-format -i $(C_FILES)

fuzz: fuzz-core fuzz-stored

fuzz-stored: build/envs/atheris/mobius
	@mkdir -p build/corpus/stored
	$(call in,atheris) PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$(echo build/envs/atheris/lib/*/site-packages/asan_with_fuzzer.so)" \
		python tests/fuzz/fuzz_stored.py $(call fuzz_options,stored)

dist: build/envs/dist/libraries
	rm -rf dist *.egg-info
	$(call in,dist) python -m build --quiet

check-dist: dist
	$(PYTHON) .ci/check_installs.py dist

clean:
	rm -rf build dist *.egg-info

include build_support/environments.mk
include build_support/core.mk
