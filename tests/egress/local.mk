E2E_TESTS += \
	tests/egress/test_mangled.py \
	tests/egress/test_policy.py \
	tests/egress/test_process.py \
	tests/egress/test_restore.py \
	tests/egress/test_secrets.py \
	tests/egress/test_traffic.py
EXTRA_DIST += tests/egress/bench.py tests/egress/mocks.py tests/egress/rig.py

check_PROGRAMS += tests/egress/test_parts
tests_egress_test_parts_SOURCES = tests/egress/test_parts.c backend/egress/confine.c \
	backend/base/restrict.c
tests_egress_test_parts_LDADD = $(BACKEND_LINK) $(EGRESS_LIBS) $(CMOCKA_LIBS)

EXTRA_PROGRAMS += tests/fuzz/hello tests/fuzz/host
EXTRA_DIST += tests/fuzz/hello.dict tests/fuzz/host.dict
tests_fuzz_hello_LDADD = $(BACKEND_LINK) $(EGRESS_LIBS)
tests_fuzz_hello_LDFLAGS = $(FUZZ_LINK_FLAGS)
tests_fuzz_host_LDADD = $(BACKEND_LINK)
tests_fuzz_host_LDFLAGS = $(FUZZ_LINK_FLAGS)

# "make bench-egress" compares every way, and "make bench-egress BENCH='abx direct'" some.
EXTRA_PROGRAMS += tests/egress/load
tests_egress_load_SOURCES = tests/egress/load.c backend/egress/http.c backend/egress/stream.c
tests_egress_load_LDADD = $(abx_egress_LDADD)

.PHONY: bench-egress
bench-egress: abx-egress$(EXEEXT) tests/egress/load$(EXEEXT)
	$(AM_TESTS_ENVIRONMENT) python3 -B $(srcdir)/tests/egress/bench.py $(BENCH)
