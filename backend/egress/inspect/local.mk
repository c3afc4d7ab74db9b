libbackend_a_SOURCES += \
	backend/egress/inspect/audit.h \
	backend/egress/inspect/classifier.h \
	backend/egress/inspect/dlp.h \
	backend/egress/inspect/tokens.h
AM_CPPFLAGS += $(INSPECT_CFLAGS)
BACKEND_LINK += $(INSPECT_LIBS)
