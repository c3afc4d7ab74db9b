noinst_LIBRARIES += libterm.a
libterm_a_SOURCES = \
	tui/term/caps.c tui/term/caps.h \
	tui/term/charset.c tui/term/charset.h \
	tui/term/decode.c tui/term/decode.h tui/term/input.h \
	tui/term/handshake.c tui/term/handshake.h \
	tui/term/frame.c tui/term/frame.h tui/term/cells.h \
	tui/term/intern.c tui/term/intern.h \
	tui/term/outer.c tui/term/outer.h \
	tui/term/paint.c tui/term/paint.h \
	tui/term/pool.c tui/term/pool.h \
	tui/term/scan.c tui/term/scan.h \
	tui/term/scroll.c tui/term/scroll.h \
	tui/term/sequence.c tui/term/sequence.h \
	tui/term/sgr.c tui/term/sgr.h \
	tui/term/tty.c tui/term/tty.h \
	tui/term/writer.c tui/term/writer.h
TERM_LINK = libterm.a $(VT_LINK) $(CURSES_LIBS) $(BACKEND_LIBS)

EXTRA_PROGRAMS += tests/fuzz/input
EXTRA_DIST += tests/fuzz/input.dict
tests_fuzz_input_LDADD = $(TERM_LINK)
tests_fuzz_input_LDFLAGS = $(FUZZ_LINK_FLAGS)

check_PROGRAMS += tests/unit/test_term_paint
tests_unit_test_term_paint_LDADD = $(TERM_LINK) $(CMOCKA_LIBS)
check_PROGRAMS += tests/unit/test_term_decode
tests_unit_test_term_decode_LDADD = $(TERM_LINK) $(CMOCKA_LIBS)
check_PROGRAMS += tests/unit/test_term_outer
tests_unit_test_term_outer_LDADD = $(TERM_LINK) $(CMOCKA_LIBS) -lutil
