version: 1
description: Claude Code, with an API key or a subscription
command: [claude]
first_words: ["-*", "* *", auth, config, doctor, login, logout, mcp, plugin, setup-token]
# With "=", or the option would also take a prompt that follows it.
mount_arguments: [--add-dir=/agbx]
keys: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, CLAUDE_CODE_OAUTH_TOKEN]
options:
  model: {variable: ANTHROPIC_MODEL}
  base-url: {variable: ANTHROPIC_BASE_URL}
sandbox_environment:
  # Puts .claude.json inside the folder too, where replacing it by rename works.
  CLAUDE_CONFIG_DIR: ${HOME}/.claude
  CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: "1"
  DISABLE_AUTOUPDATER: "1"
state: [.claude]
sign_in_files: [.claude/.credentials.json]
# Without this, the first-run screens would ask for a sign-in that it already has.
sign_in_setup: |
  if [ -e "$CLAUDE_CONFIG_DIR/.credentials.json" ] && [ ! -e "$CLAUDE_CONFIG_DIR/.claude.json" ]; then
      echo '{"hasCompletedOnboarding": true}' >"$CLAUDE_CONFIG_DIR/.claude.json"
  fi
