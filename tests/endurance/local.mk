# Upgrades, faults and the soak.
libbackend_a_SOURCES += \
	backend/proto/version.c backend/proto/version.h \
	backend/server/mismatch.c backend/server/mismatch.h \
	backend/server/reserve.c backend/server/reserve.h \
	backend/server/tether.c backend/server/tether.h \
	backend/server/trouble.c backend/server/trouble.h

E2E_TESTS += tests/e2e/test_faults.py tests/e2e/test_samples.py tests/e2e/test_upgrade.py
EXTRA_DIST += tests/e2e/first_init.py tests/e2e/frames.py

# "make soak SOAK_SECONDS=120 SOAK_SESSIONS=40" is a shorter and smaller one.
EXTRA_DIST += tests/endurance/soak.py
.PHONY: soak
soak: all
	$(AM_TESTS_ENVIRONMENT) ABX_TESTS_PATIENCE=$${ABX_TESTS_PATIENCE:-120} ABX_TESTS_REQUIRE_ALL=1 \
		SOAK_SECONDS=$(SOAK_SECONDS) SOAK_SESSIONS=$(SOAK_SESSIONS) \
		PYTHONPATH=$(srcdir)/tests/e2e python3 -B $(srcdir)/tests/endurance/soak.py

EXTRA_DIST += tests/e2e/mounts.py tests/e2e/samples.py tests/endurance/make_samples.py \
	tests/endurance/samples
.PHONY: samples
samples: all
	$(AM_TESTS_ENVIRONMENT) ABX_TESTS_REQUIRE_ALL=1 PYTHONPATH=$(srcdir)/tests/e2e \
		python3 -B $(srcdir)/tests/endurance/make_samples.py

nobase_dist_doc_DATA += docs/upgrading.md
