check_PROGRAMS += tests/unit/test_config_files
tests_unit_test_config_files_LDADD = $(BACKEND_LINK) $(CMOCKA_LIBS)
