libbackend_a_SOURCES += \
	backend/base/nofollow.c backend/base/nofollow.h \
	backend/proto/protect.h \
	backend/protect/access.c backend/protect/access.h \
	backend/protect/checkout.c backend/protect/checkout.h \
	backend/protect/exclude.c backend/protect/exclude.h \
	backend/protect/fuse_check.h \
	backend/protect/gitindex.c backend/protect/gitindex.h \
	backend/protect/held.c backend/protect/held.h \
	backend/protect/history.c backend/protect/history.h \
	backend/protect/host_view.c backend/protect/host_view.h \
	backend/protect/layer.c backend/protect/layer.h \
	backend/protect/mounts.c backend/protect/mounts.h \
	backend/protect/plan.c backend/protect/plan.h \
	backend/protect/pointer.c backend/protect/pointer.h \
	backend/protect/replaced.c backend/protect/replaced.h \
	backend/protect/review.c backend/protect/review.h \
	backend/protect/scan.c backend/protect/scan.h backend/protect/scan_table.c \
	backend/protect/settings.c backend/protect/settings.h \
	backend/protect/unanswered.c backend/protect/unanswered.h \
	backend/server/held_questions.c backend/server/held_questions.h \
	backend/server/protection.c backend/server/protection.h

# The filter apart from FUSE, which the tests drive too.
libbackend_a_SOURCES += \
	backend/protect/filter/change.h \
	backend/protect/filter/content.c backend/protect/filter/content.h \
	backend/protect/filter/fs.h \
	backend/protect/filter/fs_names.c \
	backend/protect/filter/fs_read.c \
	backend/protect/filter/fs_rename.c \
	backend/protect/filter/fs_write.c \
	backend/protect/filter/message.c backend/protect/filter/message.h \
	backend/protect/filter/node.c backend/protect/filter/node.h \
	backend/protect/filter/sequencer.c backend/protect/filter/sequencer.h \
	backend/protect/filter/staged.c backend/protect/filter/staged.h \
	backend/protect/filter/target.c backend/protect/filter/target.h \
	backend/protect/filter/translate.c backend/protect/filter/translate.h

AM_CPPFLAGS += $(PROTECT_CFLAGS)
pkglibexec_PROGRAMS += abx-protect
abx_protect_SOURCES = \
	backend/base/restrict.c \
	backend/protect/filter/confine.c backend/protect/filter/confine.h \
	backend/protect/filter/operations.c \
	backend/protect/filter/request.h \
	backend/protect/filter/serve.c backend/protect/filter/serve.h \
	backend/protect/monitor/control.c \
	backend/protect/monitor/exposure.c \
	backend/protect/monitor/file_calls.c \
	backend/protect/monitor/filter_process.c backend/protect/monitor/filter_process.h \
	backend/protect/monitor/guards.c \
	backend/protect/monitor/main.c \
	backend/protect/monitor/monitor.h \
	backend/protect/monitor/mount.c backend/protect/monitor/mount.h \
	backend/protect/monitor/pack.c \
	backend/protect/monitor/requests.c backend/protect/monitor/requests.h \
	backend/protect/monitor/rescan.c \
	backend/protect/monitor/submodules.c \
	backend/protect/monitor/watcher.c
abx_protect_LDADD = $(BACKEND_LINK) $(PROTECT_LIBS)
abx_protect_LDFLAGS = $(AM_LDFLAGS) -Wl,-z,now

abx_init_SOURCES += backend/base/nofollow.c \
	backend/init/file_calls.c backend/init/file_calls.h \
	backend/init/nesting.c backend/init/nesting.h \
	backend/init/protect_link.c backend/init/protect_link.h

E2E_TESTS += tests/e2e/test_git_concurrent.py tests/e2e/test_git_differential.py \
	tests/e2e/test_held.py tests/e2e/test_held_questions.py \
	tests/e2e/test_hook_paths.py tests/e2e/test_protect.py \
	tests/e2e/test_protected_names.py tests/e2e/test_shared_git.py
EXTRA_DIST += tests/bench/git.py tests/e2e/git_image.py tests/e2e/gitbox.py
nobase_dist_doc_DATA += docs/git.md

.PHONY: bench-git
bench-git: all
	@$(AM_TESTS_ENVIRONMENT) python3 -B $(srcdir)/tests/bench/git.py
