noinst_LIBRARIES += libvt.a
libvt_a_SOURCES = \
	vt/base64.c vt/base64.h \
	vt/buf.c vt/buf.h \
	vt/capture.c \
	vt/cell.c vt/cell.h \
	vt/control.c vt/control.h \
	vt/cursor.c vt/cursor.h \
	vt/engine.c vt/engine.h \
	vt/gate.c vt/gate.h \
	vt/grid.c vt/grid.h \
	vt/history.c vt/history.h \
	vt/line.c vt/line.h \
	vt/mem.c vt/mem.h \
	vt/mode.c vt/mode.h \
	vt/modes.h \
	vt/osc.c vt/osc.h \
	vt/pack.c vt/pack.h \
	vt/print.c vt/print.h \
	vt/query.c vt/query.h \
	vt/reflow.c vt/reflow.h \
	vt/row.c vt/row.h \
	vt/save.c vt/save.h \
	vt/sgr.c vt/sgr.h \
	vt/state.h \
	vt/style.h \
	vt/term.c vt/term.h \
	vt/unicode.c vt/unicode.h
VT_LINK = libvt.a $(VT_LIBS)

VT_SUPPORT = tests/unit/vt_support.c tests/unit/vt_support.h
VT_EXERCISE = tests/unit/vt_exercise.c tests/unit/vt_exercise.h

check_PROGRAMS += \
	tests/unit/test_vt_events \
	tests/unit/test_vt_history \
	tests/unit/test_vt_properties \
	tests/unit/test_vt_recordings \
	tests/unit/test_vt_screen
tests_unit_test_vt_events_SOURCES = tests/unit/test_vt_events.c $(VT_SUPPORT)
tests_unit_test_vt_events_LDADD = $(VT_LINK) $(CMOCKA_LIBS)
tests_unit_test_vt_history_SOURCES = tests/unit/test_vt_history.c $(VT_SUPPORT)
tests_unit_test_vt_history_LDADD = $(VT_LINK) $(CMOCKA_LIBS)
tests_unit_test_vt_properties_SOURCES = tests/unit/test_vt_properties.c $(VT_SUPPORT) $(VT_EXERCISE)
tests_unit_test_vt_properties_LDADD = $(VT_LINK) $(CMOCKA_LIBS)
tests_unit_test_vt_recordings_SOURCES = tests/unit/test_vt_recordings.c $(VT_SUPPORT)
tests_unit_test_vt_recordings_LDADD = $(VT_LINK) $(BACKEND_LIBS) $(CMOCKA_LIBS)
tests_unit_test_vt_screen_SOURCES = tests/unit/test_vt_screen.c $(VT_SUPPORT)
tests_unit_test_vt_screen_LDADD = $(VT_LINK) $(CMOCKA_LIBS)

EXTRA_PROGRAMS += tests/fuzz/vt tests/bench/vt
EXTRA_DIST += tests/fuzz/vt.dict
tests_fuzz_vt_SOURCES = tests/fuzz/vt.c $(VT_EXERCISE)
tests_fuzz_vt_LDFLAGS = $(FUZZ_LINK_FLAGS)
tests_fuzz_vt_LDADD = $(VT_LINK)
tests_bench_vt_LDADD = $(VT_LINK)

include vt/input/local.mk
