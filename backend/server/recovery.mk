# What brings sessions back after a crash.
libbackend_a_SOURCES += \
	backend/server/archive.c backend/server/archive.h \
	backend/server/aside.c backend/server/aside.h \
	backend/server/chain.c backend/server/chain.h \
	backend/server/fault.c backend/server/fault.h \
	backend/server/journal.c backend/server/journal.h \
	backend/server/pane_ring.c backend/server/pane_state.h \
	backend/server/scribe.c backend/server/scribe.h
