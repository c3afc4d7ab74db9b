# "make bench" runs every measure, and "make bench BENCH='--peers abx-tui,tmux echo'" runs one.
EXTRA_PROGRAMS += tests/bench/driver
tests_bench_driver_SOURCES = \
	tests/bench/main.c tests/bench/bench.h \
	tests/bench/cost.c tests/bench/sandbox.c tests/bench/speed.c \
	tests/bench/load.c tests/bench/load.h \
	tests/bench/peers.c tests/bench/scene.c tests/bench/scene.h \
	tests/bench/report.c tests/bench/report.h \
	tests/bench/terminal.c tests/bench/terminal.h \
	tests/bench/usage.c tests/bench/usage.h \
	tests/bench/work.c tests/bench/work.h
tests_bench_driver_LDADD = $(BACKEND_LINK) -lutil -lm

# One after the other: "all" is a make of its own, which would race for the libraries.
.PHONY: bench
bench: all
	$(MAKE) $(AM_MAKEFLAGS) tests/bench/driver$(EXEEXT)
	tests/bench/driver abx-tui$(EXEEXT) $(BENCH)
