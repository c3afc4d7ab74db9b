libbackend_a_SOURCES += \
	backend/status/judge.c backend/status/judge.h \
	backend/status/rules.c backend/status/rules.h \
	backend/status/usage.c backend/status/usage.h

# What follows a session's state in the server, and the preferences that it reads.
libbackend_a_SOURCES += \
	backend/base/clock.h \
	backend/config/prefs.c backend/config/prefs.h \
	backend/server/adjust.c backend/server/adjust.h \
	backend/server/attention.c backend/server/attention.h \
	backend/server/hook.c backend/server/hook.h \
	backend/server/meter.c backend/server/meter.h
