# The browser client.
libtui_a_SOURCES += tui/cli/web.c

pkglibexec_PROGRAMS += abx-web
abx_web_SOURCES = backend/web/main.c $(WEB_MODULES)
WEB_MODULES = \
	backend/egress/http.c backend/egress/stream.c \
	backend/web/api.c backend/web/api.h \
	backend/web/assets.c backend/web/assets.h \
	backend/web/bounds.c backend/web/bounds.h \
	backend/web/channel.c backend/web/channel.h \
	backend/web/draw.c backend/web/draw.h \
	backend/web/feed.c backend/web/feed.h \
	backend/web/gate.c backend/web/gate.h \
	backend/web/helper.c backend/web/helper.h \
	backend/web/launch.c backend/web/launch.h \
	backend/web/peer.c backend/web/peer.h \
	backend/web/rate.h \
	backend/web/revoked.c backend/web/revoked.h \
	backend/web/roots.c backend/web/roots.h \
	backend/web/route.c backend/web/route.h \
	backend/web/serve.c backend/web/serve.h \
	backend/web/shared.c backend/web/shared.h \
	backend/web/token.c backend/web/token.h \
	backend/web/web.h
abx_web_LDADD = $(BACKEND_LINK) $(EGRESS_LIBS) $(LLHTTP_LIBS)
abx_web_LDFLAGS = $(AM_LDFLAGS) -Wl,-z,now
if BUILD_LLHTTP
abx_web_LDADD += libllhttp.a
endif

nobase_dist_pkgdata_DATA += \
	backend/web/page/api.js \
	backend/web/page/app.js \
	backend/web/page/complete.js \
	backend/web/page/dom.js \
	backend/web/page/icon.svg \
	backend/web/page/index.html \
	backend/web/page/input.js \
	backend/web/page/launch.js \
	backend/web/page/list.js \
	backend/web/page/paste.js \
	backend/web/page/screen.js \
	backend/web/page/style.css \
	backend/web/page/terminal.js
EXTRA_DIST += backend/web/.npmrc backend/web/eslint.config.js backend/web/package.json \
	backend/web/package-lock.json backend/web/tsconfig.json
USER_UNITS += backend/web/abx-tui-web.service.in

# npm fetches xterm.js, and make never does. It is installed if it is there.
XTERM = backend/web/node_modules/@xterm/xterm
XTERM_FILES = lib/xterm.mjs css/xterm.css LICENSE

install-data-hook:
	if test -d '$(srcdir)/$(XTERM)'; then \
		for file in $(XTERM_FILES); do \
			$(MKDIR_P) '$(DESTDIR)$(pkgdatadir)/$(XTERM)'/$$(dirname $$file) && \
			$(INSTALL_DATA) '$(srcdir)/$(XTERM)'/$$file '$(DESTDIR)$(pkgdatadir)/$(XTERM)'/$$file || exit; \
		done; \
	fi

uninstall-hook:
	for file in $(XTERM_FILES); do rm -f '$(DESTDIR)$(pkgdatadir)/$(XTERM)'/$$file; done

E2E_TESTS += tests/web/test_web_api.py tests/web/test_web_page.py \
	tests/web/test_web_launch.py tests/web/test_web_setup.py
EXTRA_DIST += tests/web/chromium.py tests/web/screenshot.py tests/web/site_case.py
nobase_dist_doc_DATA += docs/web.md docs/web.png
