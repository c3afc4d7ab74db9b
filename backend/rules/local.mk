RULES_FILES = backend/rules/match.c backend/rules/rule.c backend/rules/rule.h
libbackend_a_SOURCES += $(RULES_FILES) backend/rules/guard.h \
	backend/rules/engine.c backend/rules/engine.h \
	backend/server/blocking.c backend/server/blocking.h \
	backend/server/denial_log.c backend/server/denial_log.h \
	backend/server/restraint.c backend/server/restraint.h \
	backend/server/sentry.c backend/server/sentry.h
abx_init_SOURCES += $(RULES_FILES) \
	backend/init/asks.c backend/init/asks.h \
	backend/init/confine.c backend/init/confine.h \
	backend/init/line.c backend/init/line.h \
	backend/init/blocker.c backend/init/blocker.h \
	backend/init/caller.c backend/init/caller.h \
	backend/init/denials.c backend/init/denials.h \
	backend/init/filter.c backend/init/filter.h \
	backend/init/lookup.c backend/init/lookup.h \
	backend/init/tell.c backend/init/tell.h
