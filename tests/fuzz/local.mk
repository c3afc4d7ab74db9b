# "make fuzz-NAME" builds tests/fuzz/NAME.c with libFuzzer and runs it. It needs a tree configured with
#   CC=clang CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' --enable-sanitizers
FUZZ_SECONDS = 900
FUZZ_LINK_FLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer

fuzz-%: tests/fuzz/%$(EXEEXT)
	$(MKDIR_P) corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -print_final_stats=1 \
		$(addprefix -dict=,$(wildcard $(srcdir)/tests/fuzz/$*.dict)) corpus/$*

FUZZ_RIG = tests/fuzz/protocol.h tests/fuzz/rig.c tests/fuzz/rig.h
EXTRA_PROGRAMS += tests/fuzz/protocol tests/fuzz/web
EXTRA_DIST += tests/fuzz/protocol.dict tests/fuzz/web.dict
tests_fuzz_protocol_SOURCES = tests/fuzz/protocol.c $(FUZZ_RIG)
tests_fuzz_protocol_LDADD = $(TUI_LINK) -lutil
tests_fuzz_protocol_LDFLAGS = $(FUZZ_LINK_FLAGS)
tests_fuzz_web_SOURCES = tests/fuzz/web.c $(FUZZ_RIG) $(WEB_MODULES)
tests_fuzz_web_LDADD = $(abx_web_LDADD) -lutil
tests_fuzz_web_LDFLAGS = $(FUZZ_LINK_FLAGS)

FUZZ_FILTER = tests/fuzz/filter.c tests/fuzz/filter.h tests/fuzz/filter_host.c \
	tests/fuzz/filter_host.h tests/fuzz/filter_steps.c
EXTRA_PROGRAMS += tests/fuzz/filter
EXTRA_DIST += tests/fuzz/filter.dict
tests_fuzz_filter_SOURCES = $(FUZZ_FILTER)
tests_fuzz_filter_LDADD = $(BACKEND_LINK) $(PROTECT_LIBS)
tests_fuzz_filter_LDFLAGS = $(FUZZ_LINK_FLAGS)
