check_PROGRAMS += tests/unit/test_access
tests_unit_test_access_SOURCES = tests/unit/test_access.c tests/fuzz/filter_host.c
tests_unit_test_access_LDADD = $(BACKEND_LINK) $(PROTECT_LIBS) $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_filter
tests_unit_test_filter_SOURCES = tests/unit/test_filter.c $(FUZZ_FILTER)
tests_unit_test_filter_LDADD = $(BACKEND_LINK) $(PROTECT_LIBS) $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_gitindex
tests_unit_test_gitindex_LDADD = $(BACKEND_LINK) $(CMOCKA_LIBS)
