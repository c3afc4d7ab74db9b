# Servers on other machines.
libbackend_a_SOURCES += \
	backend/remote/bridge.c backend/remote/bridge.h \
	backend/remote/console.c backend/remote/console.h \
	backend/remote/dial.c backend/remote/dial.h backend/remote/dial_wait.c \
	backend/remote/helper.c backend/remote/helper.h \
	backend/remote/job.c backend/remote/job.h \
	backend/remote/machine.c backend/remote/machine.h \
	backend/remote/screening.c backend/remote/screening.h \
	backend/remote/ssh.c backend/remote/ssh.h \
	backend/remote/tunnel.c backend/remote/tunnel.h
libtui_a_SOURCES += \
	tui/cli/far.c tui/cli/far.h \
	tui/cli/far_run.c tui/cli/far_run.h \
	tui/cli/send.h

check_PROGRAMS += tests/unit/test_remote
tests_unit_test_remote_LDADD = $(BACKEND_LINK) $(CMOCKA_LIBS)
E2E_TESTS += tests/e2e/test_bridge.py tests/e2e/test_hosts.py
EXTRA_DIST += tests/e2e/impostor.py tests/e2e/machines.py
nobase_dist_doc_DATA += docs/machines.md
