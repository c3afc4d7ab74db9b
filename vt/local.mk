noinst_LIBRARIES += libvt.a
libvt_a_SOURCES = \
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
	vt/rect.c vt/rect.h \
	vt/reflow.c vt/reflow.h \
	vt/row.c vt/row.h \
	vt/save.c vt/save.h \
	vt/sgr.c vt/sgr.h \
	vt/state.h \
	vt/style.h \
	vt/term.c vt/term.h \
	vt/unicode.c vt/unicode.h
VT_LINK = libvt.a $(VT_LIBS)

check_PROGRAMS += tests/unit/test_vt_recordings
tests_unit_test_vt_recordings_LDADD = $(VT_LINK) $(BACKEND_LIBS) $(CMOCKA_LIBS)

VT_EXERCISE = tests/unit/vt_exercise.c tests/unit/vt_exercise.h

EXTRA_PROGRAMS += tests/fuzz/vt tests/bench/vt
EXTRA_DIST += tests/fuzz/vt.dict
tests_fuzz_vt_SOURCES = tests/fuzz/vt.c $(VT_EXERCISE)
tests_fuzz_vt_LDFLAGS = $(FUZZ_LINK_FLAGS)
tests_fuzz_vt_LDADD = $(VT_LINK)
tests_bench_vt_LDADD = $(VT_LINK)

include vt/input/local.mk
