EXTRA_DIST += tests/unit/check.h

check_PROGRAMS += tests/unit/test_cockpit
tests_unit_test_cockpit_LDADD = $(TUI_LINK) $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_sandbox
tests_unit_test_sandbox_LDADD = $(BACKEND_LINK) $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_protocol
tests_unit_test_protocol_SOURCES = tests/unit/test_protocol.c tests/fuzz/protocol.c $(FUZZ_RIG)
tests_unit_test_protocol_LDADD = $(TUI_LINK) $(CMOCKA_LIBS) -lutil

include tests/unit/protect.mk
