BASE_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -fstack-protector-strong $(WERROR_CFLAGS)
AM_CPPFLAGS = -I$(srcdir) -D_GNU_SOURCE $(VT_CFLAGS) $(BACKEND_CFLAGS) $(CURSES_CFLAGS) \
	$(CMOCKA_CFLAGS)
AM_CFLAGS = $(BASE_CFLAGS) $(SANITIZE_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed -Wl,-z,relro

noinst_LIBRARIES =
check_PROGRAMS =
EXTRA_PROGRAMS =
EXTRA_DIST = COPYING .clang-format .clang-tidy
CLEANFILES = $(EXTRA_PROGRAMS)
TESTS = $(check_PROGRAMS)

include vt/local.mk
include tui/term/local.mk
include tests/fuzz/local.mk
