BASE_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -fstack-protector-strong $(WERROR_CFLAGS)
AM_CPPFLAGS = -I$(srcdir) -D_GNU_SOURCE $(VT_CFLAGS) $(BACKEND_CFLAGS) $(CURSES_CFLAGS) \
	$(CMOCKA_CFLAGS) -DABX_DATADIR='"$(pkgdatadir)"' -DABX_LIBEXECDIR='"$(pkglibexecdir)"'
AM_CFLAGS = $(BASE_CFLAGS) $(SANITIZE_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed -Wl,-z,relro

noinst_LIBRARIES =
check_PROGRAMS =
EXTRA_PROGRAMS =
EXTRA_DIST = setup.sh COPYING .clang-format .clang-tidy .flake8
CLEANFILES = $(EXTRA_PROGRAMS)
TESTS = $(check_PROGRAMS)
E2E_TESTS =

nobase_dist_pkgdata_DATA = \
	themes/colour-blind.yaml \
	themes/dark.yaml \
	themes/ember.yaml \
	themes/forest.yaml \
	themes/high-contrast.yaml \
	themes/light.yaml \
	themes/orchid.yaml \
	themes/sand.yaml \
	themes/terminal.yaml

nobase_dist_doc_DATA = \
	CHANGELOG.md \
	README.md \
	docs/agents.md \
	docs/architecture.md \
	docs/cockpit.md \
	docs/cockpit.png \
	docs/commands.md \
	docs/configuration.md \
	docs/inbox.png \
	docs/input.md \
	docs/keys.md \
	docs/migrating.md \
	docs/network.md \
	docs/performance.md \
	docs/protocol.md \
	docs/rules.md \
	docs/sandbox.md \
	docs/terminal.md
EXTRA_DIST += docs/screenshot.py

# Through this link, the program finds its data before it is installed.
all-local: abx-data
abx-data:
	$(AM_V_GEN)rm -f $@ && $(LN_S) $(srcdir) $@
CLEANFILES += abx-data

include images/local.mk
include vt/local.mk
include backend/local.mk
include backend/rules/local.mk
include tui/local.mk
include backend/egress/local.mk
include backend/egress/inspect/local.mk
include backend/workspace/local.mk
include backend/policy/local.mk
include backend/protect/local.mk
include backend/signing/local.mk
include backend/server/recovery.mk
include backend/login/local.mk
include backend/remote/local.mk
include backend/web/local.mk
include bpf/local.mk
include tests/unit/local.mk
include tests/rules/local.mk
include tests/unit/config.mk
include tests/e2e/local.mk
include tests/egress/local.mk
include tests/endurance/local.mk
include tests/vm/local.mk
include tests/agents/local.mk
include tests/fuzz/local.mk
include tests/bench/local.mk
