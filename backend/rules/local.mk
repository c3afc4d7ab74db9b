RULES_FILES = backend/rules/match.c backend/rules/rule.c backend/rules/rule.h
libbackend_a_SOURCES += $(RULES_FILES) backend/rules/guard.h
abx_init_SOURCES += $(RULES_FILES) \
	backend/init/blocker.c backend/init/blocker.h \
	backend/init/caller.c backend/init/caller.h \
	backend/init/denials.c backend/init/denials.h \
	backend/init/filter.c backend/init/filter.h \
	backend/init/lookup.c backend/init/lookup.h \
	backend/init/tell.c backend/init/tell.h
