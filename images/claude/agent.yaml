version: 1
description: Claude Code, with an API key or a subscription
command: [claude]
first_words: ["-*", "* *", auth, config, doctor, login, logout, mcp, plugin, setup-token]
# With "=", or the option would also take a prompt that follows it.
mount_arguments: [--add-dir=/agbx]
keys: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, CLAUDE_CODE_OAUTH_TOKEN]
key_hosts: [api.anthropic.com]
hosts: [claude.ai, claude.com, platform.claude.com, console.anthropic.com, downloads.claude.ai]
unwanted_hosts: [statsig.anthropic.com, http-intake.logs.us5.datadoghq.com]
startup_hosts: [raw.githubusercontent.com, github.com]
options:
  model: {variable: ANTHROPIC_MODEL}
  base-url: {variable: ANTHROPIC_BASE_URL}
sandbox_environment:
  # Puts .claude.json inside the folder too, where replacing it by rename works.
  CLAUDE_CONFIG_DIR: ${HOME}/.claude
  CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: "1"
  DISABLE_AUTOUPDATER: "1"
  # Without it, the mode "full" is refused where podman runs as root.
  IS_SANDBOX: "1"
state: [.claude]
sign_in_files: [.claude/.credentials.json]
# Without this, the first-run screens would ask for a sign-in that it already has.
sign_in_setup: |
  if [ -e "$CLAUDE_CONFIG_DIR/.credentials.json" ] && [ ! -e "$CLAUDE_CONFIG_DIR/.claude.json" ]; then
      echo '{"hasCompletedOnboarding": true}' >"$CLAUDE_CONFIG_DIR/.claude.json"
  fi
permissions:
  plan: {arguments: [--permission-mode=plan]}
  ask:
    arguments: [--permission-mode=default]
    asked_by: [--permission-mode=default, --permission-mode=manual, --permission-mode=dontAsk]
  edit:
    arguments: [--permission-mode=acceptEdits]
    asked_by: [--permission-mode=acceptEdits]
  full:
    arguments: [--permission-mode=bypassPermissions]
    asked_by: [--*dangerously-*, --permission-mode=auto, --permission-mode=bypass*, --allowedTools*,
      --allowed-tools*, --permission-prompt-tool*, --settings*, --agents*, --plugin-dir*]
# /clear and /resume change the id, so a hook notes the one that was last written to.
conversation:
  always:
    - >-
      --settings={"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command":
      "d=${CLAUDE_CONFIG_DIR:-$HOME/.claude}/abx-tui; mkdir -p \"$d\" &&
      sed -n 's/.*\"session_id\": *\"\\([^\"]*\\)\".*/\\1/p' >\"$d/$ABX_CONVERSATION\"; :"}]}]}}
  new: [--session-id, "{}"]
  resume: [--resume, "{}"]
  # It refuses to resume one whose transcript is gone, and deletes them itself after a month.
  find: |
    folder=${CLAUDE_CONFIG_DIR:-$HOME/.claude} id=
    note=$folder/abx-tui/$ABX_CONVERSATION
    [ -f "$note" ] && id=$(head -c 99 "$note")
    for id in "$id" "$ABX_CONVERSATION"; do
        for file in "$folder"/projects/*/"$id".jsonl; do
            [ -f "$file" ] && echo "$id" && exit
        done
    done
  picks: [-c, --continue, -r, --resume*, --session-id*, --from-pr*, --fork-session]
  switches: [-c, --continue, --fork-session, --*dangerously-*, --no-*, --bare, --brief, --chrome,
    --ide, --restricted, --safe-mode, --strict-mcp-config, --verbose]
  unless: [-p, --print, -v, --version, agents, auth, config, doctor, install, login, logout, mcp,
    plugin, setup-token, update]
  prompt: [--, "{}"]
status:
  approve: Enter
  refuse: Escape
  rules:
    - {state: working, title: '^[◐◑◒◓\x{2801}-\x{28ff}]'}
    - {state: blocked, notification: 'needs your (permission|approval)'}
    - state: blocked
      screen: '^ Bash command.*\n(?:.*\n){0,3}?╌+\n +(\S.*)\n(?s:.*)^ Do you want to (?s:.*)(?i:esc to cancel).*\s*\z'
      detail: 'approve: $1'
    - {state: blocked, screen: '^ *(Do you want to .*\?)\n(?s:.*)(?i:esc to cancel).*\s*\z', detail: $1}
    - {state: blocked, screen: '^ *(.*\?) *\n+ *❯ 1\. .*\n(?:.*\n)? +2\. ', rows: 14, detail: $1}
    - {state: blocked, screen: '(?i)enter to (confirm|select).*esc to cancel', rows: 3, detail: a question}
    - {state: working, screen: 'esc to interrupt', rows: 3}
