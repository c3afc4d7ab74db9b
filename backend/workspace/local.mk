libbackend_a_SOURCES += \
	backend/workspace/beneath.c backend/workspace/beneath.h \
	backend/workspace/chore.c backend/workspace/chore.h \
	backend/workspace/commits.c backend/workspace/commits.h \
	backend/workspace/create.c backend/workspace/create.h \
	backend/workspace/desk.c backend/workspace/desk.h \
	backend/workspace/discard.c backend/workspace/discard.h \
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
EXTRA_DIST += tests/e2e/repositories.py
nobase_dist_doc_DATA += docs/workspaces.md

EXTRA_DIST += tests/bench/workspace.py
.PHONY: bench-workspace
bench-workspace: all
	ABX_PROGRAM='$(abs_builddir)/abx-tui' python3 -B $(srcdir)/tests/bench/workspace.py
