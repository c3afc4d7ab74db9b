E2E_TESTS += \
	tests/e2e/test_attention.py \
	tests/e2e/test_audit.py \
	tests/e2e/test_secret.py \
	tests/e2e/test_dialogs.py \
	tests/e2e/test_text.py \
	tests/e2e/test_agents.py \
	tests/e2e/test_blocking.py \
	tests/e2e/test_cockpit.py \
	tests/e2e/test_commands.py \
	tests/e2e/test_config.py \
	tests/e2e/test_network.py \
	tests/e2e/test_sandbox.py \
	tests/e2e/test_server.py \
	tests/e2e/test_ssh.py \
	tests/e2e/test_terminal.py
TESTS += $(E2E_TESTS)
EXTRA_DIST += $(E2E_TESTS) tests/e2e/harness.py tests/e2e/mocks.py tests/e2e/styled.py tests/e2e/terminals.py

TEST_EXTENSIONS = .py
PY_LOG_COMPILER = python3 -B
AM_TESTS_ENVIRONMENT = export ABX_PROGRAM='$(abs_builddir)/abx-tui';
