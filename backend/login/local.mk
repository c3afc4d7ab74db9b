# Outliving a logout and a reboot.
libbackend_a_SOURCES += \
	backend/config/conversation.c backend/config/conversation.h \
	backend/login/manager.c backend/login/manager.h \
	backend/login/outage.c backend/login/outage.h \
	backend/login/scope.c backend/login/scope.h \
	backend/login/ssh_agent.c backend/login/ssh_agent.h \
	backend/login/unit.c backend/login/unit.h
libtui_a_SOURCES += \
	tui/cockpit/login.c tui/cockpit/login.h \
	tui/dialogs/resume.c tui/dialogs/resume.h

pkglibexec_PROGRAMS += abx-scope
abx_scope_SOURCES = backend/login/main.c
abx_scope_LDADD = $(BACKEND_LINK)

# systemd looks here under /usr, /usr/local and ~/.local alike.
userunitdir = $(datadir)/systemd/user
# Each is a NAME.service.in. They are filled in as they are installed, when the prefix is final.
USER_UNITS = backend/login/abx-tui.service.in
EXTRA_DIST += $(USER_UNITS)

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(userunitdir)'
	for unit in $(USER_UNITS); do \
		target='$(DESTDIR)$(userunitdir)'/$$(basename $$unit .in); \
		sed 's|[@]bindir[@]|$(bindir)|g' \
			$(srcdir)/$$unit >"$$target" && chmod 644 "$$target" || exit; \
	done

uninstall-local:
	for unit in $(USER_UNITS); do \
		rm -f '$(DESTDIR)$(userunitdir)'/$$(basename $$unit .in); \
	done

E2E_TESTS += tests/e2e/test_resume.py tests/e2e/test_resume_hosts.py
nobase_dist_doc_DATA += docs/login.md
EXTRA_DIST += tests/agents/test_real_resume.py tests/e2e/outages.py
.PHONY: check-resume
check-agents: check-resume
check-resume: all
	$(AM_TESTS_ENVIRONMENT) ABX_TESTS_PATIENCE=$${ABX_TESTS_PATIENCE:-120} \
		python3 -B $(srcdir)/tests/agents/test_real_resume.py
