libbackend_a_SOURCES += \
	backend/config/git_allow.c backend/config/git_allow.h \
	backend/config/git_config.c backend/config/git_config.h \
	backend/config/git_hooks.c backend/config/git_hooks.h \
	backend/config/git_mounts.c backend/config/git_mounts.h \
	backend/config/git_settings.c backend/config/git_settings.h \
	backend/workspace/beneath.c backend/workspace/beneath.h \
	backend/workspace/chore.c backend/workspace/chore.h \
	backend/workspace/commits.c backend/workspace/commits.h \
	backend/workspace/create.c backend/workspace/create.h \
	backend/workspace/desk.c backend/workspace/desk.h \
	backend/workspace/discard.c backend/workspace/discard.h \
	backend/workspace/filters.c backend/workspace/filters.h \
	backend/workspace/follow.c backend/workspace/follow.h \
	backend/workspace/gitdir.c backend/workspace/gitdir.h \
	backend/workspace/merge.c backend/workspace/merge.h \
	backend/workspace/modules.c backend/workspace/modules.h \
	backend/workspace/outfit.c backend/workspace/outfit.h \
	backend/workspace/plumbing.c backend/workspace/plumbing.h \
	backend/workspace/refs.c backend/workspace/refs.h \
	backend/workspace/repo.c backend/workspace/repo.h \
	backend/workspace/snapshot.c backend/workspace/snapshot.h \
	backend/workspace/upstream.c backend/workspace/upstream.h \
	backend/workspace/workspace.c backend/workspace/workspace.h
libtui_a_SOURCES += \
	tui/cli/fan.c \
	tui/cli/work.c tui/cli/work.h \
	tui/cockpit/patch.c tui/cockpit/patch.h \
	tui/cockpit/work.c tui/cockpit/work.h \
	tui/dialogs/review.c tui/dialogs/review.h tui/dialogs/review_view.c

E2E_TESTS += tests/e2e/test_workspaces.py tests/e2e/test_workspace_history.py
E2E_TESTS += tests/e2e/test_git_settings.py
EXTRA_DIST += tests/e2e/repositories.py
nobase_dist_doc_DATA += docs/git-settings.md docs/workspaces.md
nobase_dist_pkgdata_DATA += backend/config/git_filter.sh

EXTRA_DIST += tests/bench/workspace.py
.PHONY: bench-workspace
bench-workspace: all
	ABX_PROGRAM='$(abs_builddir)/abx-tui' python3 -B $(srcdir)/tests/bench/workspace.py
