include tui/term/local.mk

libbackend_a_SOURCES += backend/config/counsel.c backend/config/counsel.h

noinst_LIBRARIES += libtui.a
libtui_a_SOURCES = \
	tui/cli/answer.c \
	tui/cli/held.c \
	tui/cli/args.c tui/cli/args.h \
	tui/cli/attention.c \
	tui/cli/cache.c \
	tui/cli/capture.c \
	tui/cli/check.c \
	tui/cli/command.c tui/cli/command.h \
	tui/cli/completion.c \
	tui/cli/doctor.c \
	tui/cli/help.c tui/cli/help.h \
	tui/cli/image.c tui/cli/image.h \
	tui/cli/init.c \
	tui/cli/keys.c \
	tui/cli/launch.c \
	tui/cli/learn.c tui/cli/learn.h \
	tui/cli/list.c \
	tui/cli/manual.c \
	tui/cli/network.c \
	tui/cli/planning.c tui/cli/planning.h \
	tui/cli/prepare.c \
	tui/cli/prompt.c tui/cli/prompt.h \
	tui/cli/relay.c tui/cli/relay.h \
	tui/cli/reorder.c tui/cli/reorder.h \
	tui/cli/restart.c \
	tui/cli/rules.c tui/cli/rules.h \
	tui/cli/send.c \
	tui/cli/server.c \
	tui/cli/start.c tui/cli/start.h \
	tui/cli/stop.c \
	tui/cli/version.c \
	tui/cli/wait.c \
	tui/cockpit/action.c tui/cockpit/action.h \
	tui/cockpit/alert.c tui/cockpit/alert.h \
	tui/cockpit/arrange.c tui/cockpit/arrange.h \
	tui/cockpit/binding.c \
	tui/cockpit/clipboard.c tui/cockpit/clipboard.h \
	tui/cockpit/cockpit.c tui/cockpit/cockpit.h \
	tui/cockpit/copy.c tui/cockpit/copy.h \
	tui/cockpit/copy_keys.c tui/cockpit/copy_keys.h \
	tui/cockpit/far_hook.c tui/cockpit/far_hook.h \
	tui/cockpit/host.c tui/cockpit/host.h \
	tui/cockpit/hosts.c tui/cockpit/hosts.h \
	tui/cockpit/input.c tui/cockpit/input.h \
	tui/cockpit/keys.c tui/cockpit/keys.h \
	tui/cockpit/launch.c tui/cockpit/launch.h \
	tui/cockpit/mouse.c tui/cockpit/mouse.h \
	tui/cockpit/remote.c tui/cockpit/remote.h \
	tui/cockpit/roster.c tui/cockpit/roster.h \
	tui/cockpit/run.c tui/cockpit/run.h \
	tui/cockpit/settings.c tui/cockpit/settings.h \
	tui/cockpit/tabs.c tui/cockpit/tabs.h \
	tui/cockpit/tame.c tui/cockpit/tame.h \
	tui/cockpit/transcript.c tui/cockpit/transcript.h \
	tui/cockpit/tree.c tui/cockpit/tree.h \
	tui/dialogs/denials.c tui/dialogs/password.c tui/dialogs/rules.h \
	tui/dialogs/dialog.c tui/dialogs/dialog.h \
	tui/dialogs/draft.c tui/dialogs/draft.h tui/dialogs/draft_wish.c \
	tui/dialogs/field.c tui/dialogs/field.h \
	tui/dialogs/form.c \
	tui/dialogs/form_view.c tui/dialogs/form_view.h \
	tui/dialogs/fuzzy.c tui/dialogs/fuzzy.h \
	tui/dialogs/help.c \
	tui/dialogs/hosts.c \
	tui/dialogs/inbox.c \
	tui/dialogs/message.c \
	tui/dialogs/palette.c \
	tui/dialogs/parked.c tui/dialogs/parked.h \
	tui/dialogs/picker.c tui/dialogs/picker.h \
	tui/dialogs/rename.c \
	tui/dialogs/search.c \
	tui/dialogs/sessions.c \
	tui/dialogs/sheet.c tui/dialogs/sheet.h \
	tui/dialogs/traffic.c tui/dialogs/traffic.h \
	tui/dialogs/themes.c \
	tui/views/chrome.c tui/views/chrome.h \
	tui/views/draw.c tui/views/draw.h \
	tui/views/render.c tui/views/render.h \
	tui/views/scrollback.c tui/views/scrollback.h \
	tui/views/sidebar.c tui/views/sidebar.h \
	tui/views/stage.c tui/views/stage.h \
	tui/views/status.c tui/views/status.h \
	tui/views/theme.c tui/views/theme.h
TUI_LINK = libtui.a libbackend.a $(TERM_LINK)

E2E_TESTS += tests/e2e/test_cockpit_hosts.py tests/e2e/test_cockpit_trust.py
EXTRA_DIST += tests/e2e/stand_in.py

bin_PROGRAMS = abx-tui
abx_tui_SOURCES = tui/main.c
abx_tui_LDADD = $(TUI_LINK)

# The manual page and the completions come from the program's own tables.
nodist_man1_MANS = abx-tui.1
bashdir = $(datadir)/bash-completion/completions
zshdir = $(datadir)/zsh/site-functions
fishdir = $(datadir)/fish/vendor_completions.d
nodist_bash_DATA = completions/abx-tui
nodist_zsh_DATA = completions/_abx-tui
nodist_fish_DATA = completions/abx-tui.fish
GENERATED = $(nodist_man1_MANS) $(nodist_bash_DATA) $(nodist_zsh_DATA) $(nodist_fish_DATA)
CLEANFILES += $(GENERATED)

abx-tui.1: ASK = help --manual
completions/abx-tui: ASK = completion bash
completions/_abx-tui: ASK = completion zsh
completions/abx-tui.fish: ASK = completion fish
$(GENERATED): abx-tui$(EXEEXT) | abx-data
	$(AM_V_GEN)$(MKDIR_P) $(@D) && ./abx-tui$(EXEEXT) $(ASK) >$@.new && mv $@.new $@
