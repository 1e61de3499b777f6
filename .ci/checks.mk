# What CI runs, longest first, so that the jobs finish together.

.PHONY: checks
checks: test test-sanitized test-3.14t test-3.15 check-dist test-3.14 test-3.13 test-3.12 \
	test-oldest fuzz-stored fuzz-core test-core-asan test-core-tsan test-core-clang test-emulated \
	check-windows check-macos lint

test: export MOBIUS_NO_SKIPS := 1

# Debian's Clang has the sanitizers. The newest one builds the C tests and one of the extensions.
CLANG := $(CURDIR)/build/clang/bin/clang

# The core compiles to the same objects for every interpreter and every way of installing.
export CC := ccache gcc
export CCACHE_DIR := $(CURDIR)/build/ccache
export CCACHE_NOHASHDIR := 1

# `make test` runs everything. The other runs take what depends most on CPython's own API:
BINDING := $(addprefix tests/,project/test_package.py work/test_balancer.py \
	$(patsubst %,columns/test_%.py,arrow assignment joined numpy slot_numbers) \
	$(patsubst %,schemes/test_%.py,keys lookups members safe_defaults slot_map storage threads)) -rfE
# The newest interpreters and the sanitizers also fail each public call's allocations, and look for
# leaks. The tests of pauses and of caps are slow, and do not depend on the build.
FAULTS := tests/faults --ignore=tests/faults/test_caps.py \
	--deselect=tests/faults/test_long_calls.py::test_a_long_call_takes_turns

test-3.14 test-3.13 test-3.12: ARGS = $(BINDING)
test-3.15: ARGS = $(BINDING) $(FAULTS)
test-3.14t: ARGS = $(BINDING) $(FAULTS) tests/columns/test_long_columns.py tests/work/test_long_jobs.py
test-sanitized: ARGS = $(BINDING) $(FAULTS) tests/analysis/test_slots.py tests/cli/test_lookups.py \
	tests/columns/test_bad_keys.py tests/schemes/test_levelling.py tests/analysis/test_kept_log.py \
	$(patsubst %,tests/work/test_%.py,distribute keeping_holders leaders sized_copies spread_by)

# These builds check the packaging alone, so a last flag turns the optimizer off.
dist check-dist: export CC := sh -c 'exec ccache gcc "$$@" -O0' gcc

# While it builds, the sdist is a folder in the checkout, which ruff would see come and go.
lint-python: | dist

FUZZ_LIMIT := -seed=1 -runs=3000 -verbosity=0 -print_funcs=0 -print_final_stats=1

include Makefile

build/envs/3.14/mobius: BUILD_ENV += CC=$(CLANG) LDSHARED="$(CLANG) -shared"
