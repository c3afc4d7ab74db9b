libbackend_a_SOURCES += \
	backend/egress/inspect/audit.c backend/egress/inspect/audit.h \
	backend/egress/inspect/checksum.c backend/egress/inspect/checksum.h \
	backend/egress/inspect/classifier.c backend/egress/inspect/classifier.h \
	backend/egress/inspect/decode.c backend/egress/inspect/decode.h \
	backend/egress/inspect/detach.c backend/egress/inspect/detach.h \
	backend/egress/inspect/dlp.c backend/egress/inspect/dlp.h \
	backend/egress/inspect/escape.c backend/egress/inspect/escape.h \
	backend/egress/inspect/examples.c backend/egress/inspect/examples.h \
	backend/egress/inspect/finder.c backend/egress/inspect/finder.h \
	backend/egress/inspect/har.c backend/egress/inspect/har.h \
	backend/egress/inspect/pem.c backend/egress/inspect/pem.h \
	backend/egress/inspect/redact.c backend/egress/inspect/redact.h \
	backend/egress/inspect/restore.c backend/egress/inspect/restore.h \
	backend/egress/inspect/restore_event.c backend/egress/inspect/restore_event.h \
	backend/egress/inspect/runs.c backend/egress/inspect/runs.h \
	backend/egress/inspect/scrub.c backend/egress/inspect/scrub.h \
	backend/egress/inspect/secret_map.c backend/egress/inspect/secret_map.h \
	backend/egress/inspect/shapes.c backend/egress/inspect/shapes.h \
	backend/egress/inspect/tokens.c backend/egress/inspect/tokens.h
AM_CPPFLAGS += $(INSPECT_CFLAGS)
BACKEND_LINK += $(INSPECT_LIBS)

check_PROGRAMS += tests/unit/test_audit tests/unit/test_dlp tests/unit/test_tokens
tests_unit_test_audit_LDADD = $(BACKEND_LINK) $(CMOCKA_LIBS)
tests_unit_test_dlp_SOURCES = tests/unit/test_dlp.c tests/fuzz/redact.c tests/fuzz/redact.h
tests_unit_test_dlp_LDADD = $(BACKEND_LINK) $(CMOCKA_LIBS)
tests_unit_test_tokens_LDADD = $(BACKEND_LINK) $(CMOCKA_LIBS)

EXTRA_PROGRAMS += tests/bench/dlp tests/fuzz/redact
EXTRA_DIST += tests/fuzz/redact.dict
tests_bench_dlp_LDADD = $(BACKEND_LINK)
tests_fuzz_redact_LDADD = $(BACKEND_LINK)
tests_fuzz_redact_LDFLAGS = $(FUZZ_LINK_FLAGS)

libbackend_a_SOURCES += \
	backend/config/keyring.c backend/config/keyring.h \
	backend/config/secrets.c backend/config/secrets.h
libtui_a_SOURCES += tui/cli/secret.c

nobase_dist_doc_DATA += docs/audit.md
