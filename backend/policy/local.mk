libbackend_a_SOURCES += \
	backend/config/devcontainer.c backend/config/devcontainer.h \
	backend/policy/enforce.c backend/policy/enforce.h \
	backend/policy/permission.c backend/policy/permission.h \
	backend/policy/policy.c backend/policy/policy.h \
	backend/policy/push.c backend/policy/push.h
nobase_dist_pkgdata_DATA += backend/policy/pre-push.sh

E2E_TESTS += tests/e2e/test_devcontainer.py tests/e2e/test_policy.py
nobase_dist_doc_DATA += docs/devcontainers.md docs/policy.md docs/security.md
