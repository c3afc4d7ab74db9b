noinst_LIBRARIES += libbackend.a
libbackend_a_SOURCES = \
	backend/base/child.c backend/base/child.h \
	backend/base/clock.h \
	backend/base/err.c backend/base/err.h \
	backend/base/file.c backend/base/file.h \
	backend/base/hash.h \
	backend/base/js.c backend/base/js.h \
	backend/base/log.c backend/base/log.h \
	backend/base/paths.c backend/base/paths.h \
	backend/base/ring.c backend/base/ring.h \
	backend/base/sock.c backend/base/sock.h \
	backend/base/strv.c backend/base/strv.h \
	backend/base/text.c backend/base/text.h \
	backend/base/watch.c backend/base/watch.h \
	backend/client/desktop.c backend/client/desktop.h \
	backend/client/link.c backend/client/link.h \
	backend/config/agent.c backend/config/agent.h \
	backend/config/conf.c backend/config/conf.h \
	backend/config/conf_network.c \
	backend/config/conf_path.c \
	backend/config/conf_reader.h \
	backend/config/digest.c backend/config/digest.h \
	backend/config/edit.c backend/config/edit.h \
	backend/config/environment.c backend/config/environment.h \
	backend/config/fragment.c backend/config/fragment.h \
	backend/config/git.c backend/config/git.h \
	backend/config/layers.c backend/config/layers.h \
	backend/config/lines.c backend/config/lines.h \
	backend/config/lists.c backend/config/lists.h \
	backend/config/credentials.c backend/config/credentials.h \
	backend/config/network.c backend/config/network.h \
	backend/config/presets.c backend/config/presets.h \
	backend/config/reach.c backend/config/reach.h \
	backend/config/mounts.c backend/config/mounts.h \
	backend/config/order.c backend/config/order.h \
	backend/config/outside.c backend/config/outside.h \
	backend/config/place.c backend/config/place.h \
	backend/config/plan.c backend/config/plan.h \
	backend/config/prefs.c backend/config/prefs.h \
	backend/config/question.c backend/config/question.h \
	backend/config/recipe.c backend/config/recipe.h \
	backend/config/signin.c backend/config/signin.h \
	backend/config/spec.c backend/config/spec.h \
	backend/config/standing.c backend/config/standing.h \
	backend/config/trust.c backend/config/trust.h \
	backend/config/value.c backend/config/value.h \
	backend/config/wish.h \
	backend/config/yaml.c backend/config/yaml.h \
	backend/proto/colors.c backend/proto/colors.h \
	backend/proto/conn.c backend/proto/conn.h \
	backend/proto/init.c backend/proto/init.h \
	backend/proto/proto.h \
	backend/proto/screen.c backend/proto/screen.h \
	backend/proto/state.c backend/proto/state.h \
	backend/proto/wire.c backend/proto/wire.h \
	backend/sandbox/argv.c backend/sandbox/argv.h \
	backend/sandbox/builder.c backend/sandbox/builder.h \
	backend/sandbox/busybox.c backend/sandbox/busybox.h \
	backend/sandbox/catalog.c backend/sandbox/catalog.h \
	backend/sandbox/container.c backend/sandbox/container.h \
	backend/sandbox/facts.c backend/sandbox/facts.h \
	backend/sandbox/health.c backend/sandbox/health.h \
	backend/sandbox/image.c backend/sandbox/image.h \
	backend/sandbox/probe.c backend/sandbox/probe.h \
	backend/sandbox/proof.c \
	backend/server/adjust.c backend/server/adjust.h \
	backend/server/attention.c backend/server/attention.h \
	backend/server/boot.c backend/server/boot.h \
	backend/server/client.c backend/server/client.h \
	backend/server/daemon.c backend/server/daemon.h \
	backend/server/consent.c backend/server/consent.h \
	backend/server/egress.c backend/server/egress.h \
	backend/server/egress_start.c backend/server/egress_start.h \
	backend/server/hook.c backend/server/hook.h \
	backend/server/input.c backend/server/input.h \
	backend/server/inquiry.c backend/server/inquiry.h \
	backend/server/layout.c backend/server/layout.h \
	backend/server/life.c backend/server/life.h \
	backend/server/life_start.c backend/server/life_state.h \
	backend/server/meter.c backend/server/meter.h \
	backend/server/notice.c backend/server/notice.h \
	backend/server/pane.c backend/server/pane.h \
	backend/server/process.c backend/server/process.h \
	backend/server/reconcile.c backend/server/reconcile.h \
	backend/server/request.c backend/server/request.h \
	backend/server/server.c backend/server/server.h \
	backend/server/session.c backend/server/session.h \
	backend/base/stall.c backend/base/stall.h \
	backend/server/store.c backend/server/store.h \
	backend/server/view.c backend/server/view.h \
	backend/server/waiter.c backend/server/waiter.h \
	backend/status/judge.c backend/status/judge.h \
	backend/status/rules.c backend/status/rules.h \
	backend/status/usage.c backend/status/usage.h
BACKEND_LINK = libbackend.a $(VT_LINK) $(BACKEND_LIBS)

# Static, so that it runs in any image; and so never built with sanitizers.
pkglibexec_PROGRAMS = abx-init
abx_init_SOURCES = \
	backend/init/bridge.c backend/init/bridge.h \
	backend/init/family.c backend/init/family.h \
	backend/init/jobs.c backend/init/jobs.h \
	backend/init/main.c \
	backend/init/relief.c backend/init/relief.h \
	backend/init/spawn.c backend/init/spawn.h \
	backend/base/err.c backend/base/file.c backend/base/ring.c backend/base/sock.c \
	backend/base/strv.c backend/proto/init.c backend/proto/wire.c vt/buf.c vt/mem.c
abx_init_CFLAGS = $(BASE_CFLAGS) -ffunction-sections
abx_init_LDFLAGS = -static -Wl,--gc-sections
abx_init_LDADD = -lutil
