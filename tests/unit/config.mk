check_PROGRAMS += tests/unit/test_config_files
tests_unit_test_config_files_LDADD = $(BACKEND_LINK) $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_git_settings
tests_unit_test_git_settings_LDADD = $(BACKEND_LINK) $(CMOCKA_LIBS)
