EXTRA_DIST += tests/rules/cases.txt

# Stands in for every program that the tests block or allow, and makes their unusual execs.
EXTRA_PROGRAMS += tests/rules/probe
tests_rules_probe_CFLAGS = $(BASE_CFLAGS) -pthread
tests_rules_probe_LDFLAGS = -static

check_PROGRAMS += tests/rules/test_rules
tests_rules_test_rules_SOURCES = tests/rules/test_rules.c backend/init/confine.c \
	backend/init/denials.c \
	tests/rules/cases.c tests/rules/cases.h tests/rules/rig.c tests/rules/rig.h
tests_rules_test_rules_LDADD = $(BACKEND_LINK) $(CMOCKA_LIBS)
EXTRA_tests_rules_test_rules_DEPENDENCIES = tests/rules/probe abx-init abx-data

check_PROGRAMS += tests/rules/test_hostile
tests_rules_test_hostile_LDADD = $(BACKEND_LINK) $(CMOCKA_LIBS)
