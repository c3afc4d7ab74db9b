# What needs neither libssl nor llhttp, for the server and the unit tests to link too.
libbackend_a_SOURCES += \
	backend/egress/hello.c backend/egress/hello.h \
	backend/egress/host.c backend/egress/host.h \
	backend/egress/keys.c backend/egress/keys.h \
	backend/egress/mask.c backend/egress/mask.h \
	backend/egress/push.c backend/egress/push.h \
	backend/egress/upstream.c backend/egress/upstream.h \
	backend/egress/url.c backend/egress/url.h \
	backend/egress/verdict.c backend/egress/verdict.h

AM_CPPFLAGS += $(EGRESS_CFLAGS) $(LLHTTP_CFLAGS)
pkglibexec_PROGRAMS += abx-egress
abx_egress_SOURCES = \
	backend/base/restrict.c backend/base/restrict.h \
	backend/egress/ask.c backend/egress/ask.h \
	backend/egress/bridge.c backend/egress/bridge.h \
	backend/egress/confine.c backend/egress/confine.h \
	backend/egress/control.c backend/egress/control.h \
	backend/egress/dial.c backend/egress/dial.h \
	backend/egress/exchange.c backend/egress/exchange.h \
	backend/egress/http.c backend/egress/http.h \
	backend/egress/ledger.c backend/egress/ledger.h \
	backend/egress/main.c \
	backend/egress/peer.c backend/egress/peer.h \
	backend/egress/proxy.c backend/egress/proxy.h \
	backend/egress/refusal.c backend/egress/refusal.h \
	backend/egress/reply.c \
	backend/egress/stream.c backend/egress/stream.h \
	backend/egress/tls.c backend/egress/tls.h \
	backend/egress/vet.c backend/egress/vet.h \
	backend/egress/websocket.c backend/egress/websocket.h
abx_egress_LDADD = $(BACKEND_LINK) $(EGRESS_LIBS) $(LLHTTP_LIBS)
abx_egress_LDFLAGS = $(AM_LDFLAGS) -Wl,-z,now

if BUILD_LLHTTP
noinst_LIBRARIES += libllhttp.a
nodist_libllhttp_a_SOURCES = llhttp/api.c llhttp/http.c llhttp/llhttp.c
libllhttp_a_CPPFLAGS = $(LLHTTP_CFLAGS)
libllhttp_a_CFLAGS = -w -fstack-protector-strong $(SANITIZE_CFLAGS)
abx_egress_LDADD += libllhttp.a
CLEANFILES += $(nodist_libllhttp_a_SOURCES)

$(nodist_libllhttp_a_SOURCES):
	$(AM_V_GEN)$(MKDIR_P) llhttp && echo '#include "$(LLHTTP_SOURCE)/$(@F)"' >$@
endif
nobase_dist_doc_DATA += docs/proxy.md
