# What brings sessions back after a crash.
libbackend_a_SOURCES += \
	backend/protect/handover.c backend/protect/handover.h \
	backend/protect/handover_copy.c backend/protect/handover_copy.h \
	backend/protect/handover_index.c \
	backend/protect/handover_refs.c \
	backend/protect/handover_settings.c \
	backend/server/archive.c backend/server/archive.h \
	backend/server/aside.c backend/server/aside.h \
	backend/server/chain.c backend/server/chain.h \
	backend/server/fault.c backend/server/fault.h \
	backend/server/handover.c backend/server/handover.h \
	backend/server/journal.c backend/server/journal.h \
	backend/server/pane_first.c backend/server/pane_ring.c backend/server/pane_state.h \
	backend/server/retention.c backend/server/retention.h \
	backend/server/scribe.c backend/server/scribe.h

# The handover uses the filter's checks, which need zlib.
TUI_LINK += $(PROTECT_LIBS)

nobase_dist_doc_DATA += docs/reliability.md
E2E_TESTS += tests/e2e/test_crash.py tests/e2e/test_handover.py tests/e2e/test_kills.py
EXTRA_DIST += tests/e2e/poison.c tui/cli/restart.h

check_PROGRAMS += tests/unit/test_recovery
tests_unit_test_recovery_LDADD = $(BACKEND_LINK) $(CMOCKA_LIBS)

# The tests preload it. It stands in for libraries, so it has no sanitizers.
check_DATA = poison.so
CLEANFILES += poison.so
poison.so: tests/e2e/poison.c
	$(AM_V_CC)$(CC) $(AM_CPPFLAGS) $(BASE_CFLAGS) -fPIC -shared -o $@ $(srcdir)/tests/e2e/poison.c -ldl
