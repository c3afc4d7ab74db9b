libbackend_a_SOURCES += \
	backend/egress/host.c backend/egress/host.h \
	backend/egress/verdict.c backend/egress/verdict.h
