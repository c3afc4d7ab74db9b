libvt_a_SOURCES += \
	vt/input/encode.c vt/input/encode_key.c vt/input/encode.h \
	vt/input/event.c vt/input/names.c vt/input/event.h \
	vt/input/keys.c vt/input/keys.h

check_PROGRAMS += tests/unit/test_input_encode
tests_unit_test_input_encode_LDADD = $(VT_LINK) $(CMOCKA_LIBS)
