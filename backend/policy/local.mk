libbackend_a_SOURCES += \
	backend/config/devcontainer.c backend/config/devcontainer.h \
	backend/policy/enforce.c backend/policy/enforce.h \
	backend/policy/gitfile.c backend/policy/gitfile.h \
	backend/policy/gitindex.c backend/policy/gitindex.h \
	backend/policy/gitlist.c backend/policy/gitlist.h \
	backend/policy/mirror.c backend/policy/mirror.h \
	backend/policy/permission.c backend/policy/permission.h \
	backend/policy/policy.c backend/policy/policy.h \
	backend/policy/push.c backend/policy/push.h \
	backend/policy/round.c backend/policy/round.h \
	backend/policy/sentry.c backend/policy/sentry.h \
	backend/policy/sequence.c backend/policy/sequence.h \
	backend/policy/shield.c backend/policy/shield.h \
	backend/policy/standby.c backend/policy/standby.h \
	backend/policy/survey.c backend/policy/survey.h \
	backend/policy/warden.c backend/policy/warden.h
nobase_dist_pkgdata_DATA += backend/policy/pre-push.sh
abx_init_SOURCES += backend/init/nesting.c backend/init/nesting.h

check_PROGRAMS += tests/unit/test_gitindex
tests_unit_test_gitindex_LDADD = $(BACKEND_LINK) $(CMOCKA_LIBS)
E2E_TESTS += tests/e2e/test_devcontainer.py tests/e2e/test_policy.py tests/e2e/test_protect.py
E2E_TESTS += tests/e2e/test_shared_git.py
EXTRA_DIST += tests/e2e/gitbox.py
nobase_dist_doc_DATA += docs/devcontainers.md docs/policy.md docs/security.md
