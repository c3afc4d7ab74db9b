# Upgrades, faults and the soak.
libbackend_a_SOURCES += \
	backend/proto/version.c backend/proto/version.h \
	backend/server/mismatch.c backend/server/mismatch.h \
	backend/server/reserve.c backend/server/reserve.h \
	backend/server/tether.c backend/server/tether.h \
	backend/server/trouble.c backend/server/trouble.h
