# "make fuzz-NAME" builds tests/fuzz/NAME.c with libFuzzer and runs it. It needs a tree configured with
#   CC=clang CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' --enable-sanitizers
FUZZ_SECONDS = 900
FUZZ_LINK_FLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer

fuzz-%: tests/fuzz/%$(EXEEXT)
	$(MKDIR_P) corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -print_final_stats=1 \
		$(addprefix -dict=,$(wildcard $(srcdir)/tests/fuzz/$*.dict)) corpus/$*

EXTRA_PROGRAMS += tests/fuzz/protocol
EXTRA_DIST += tests/fuzz/protocol.dict tests/fuzz/protocol.h
tests_fuzz_protocol_LDADD = $(TUI_LINK) -lutil
tests_fuzz_protocol_LDFLAGS = $(FUZZ_LINK_FLAGS)
