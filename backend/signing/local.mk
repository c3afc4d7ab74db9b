libbackend_a_SOURCES += \
	backend/server/signing.c backend/server/signing.h \
	backend/signing/launch.c backend/signing/launch.h \
	backend/signing/payload.c backend/signing/payload.h \
	backend/signing/protocol.h \
	backend/signing/settings.c backend/signing/settings.h \
	backend/signing/signer.c backend/signing/signer.h \
	backend/signing/worker.c backend/signing/worker.h
abx_init_SOURCES += backend/init/signing.c backend/init/signing.h

E2E_TESTS += tests/e2e/test_signing.py
nobase_dist_doc_DATA += docs/signing.md
