EXTRA_DIST += tests/agents/debian.sh tests/agents/mock_api.py tests/agents/test_real_agents.py

# Apart from "make check", because the first run downloads and builds the agents' images.
.PHONY: check-agents
check-agents: all
	$(AM_TESTS_ENVIRONMENT) ABX_TESTS_PATIENCE=$${ABX_TESTS_PATIENCE:-120} \
		python3 -B $(srcdir)/tests/agents/test_real_agents.py
