version: 1
description: Cursor Agent, with an API key or a sign-in
command: [cursor-agent]
first_words: ["-*", "* *", chat, login, logout, ls, mcp, resume, status]
keys: [CURSOR_API_KEY]
# It trades the key for a token of its own, so a stand-in would not keep that out: no key_hosts.
hosts: ["*.cursor.sh", cursor.com, "*.cursor.com"]
sandbox_environment:
  NO_OPEN_BROWSER: "1"
state: [.cursor, .config/cursor]
sign_in_files: [.config/cursor/auth.json]
permissions:
  plan: {arguments: [--mode=plan]}
  ask: {asked_by: [--mode=agent]}
  full:
    arguments: [--force]
    asked_by: [-f, -pf, -fp, --force, --yolo, --approve-mcps]
# The chat is made ahead, which is the one way to learn its id.
conversation:
  resume: [--resume, "{}"]
  find: |
    note=$HOME/.cursor/abx-tui/$ABX_CONVERSATION
    if [ -t 2 ] && [ ! -s "$note" ] && mkdir -p "${note%/*}"; then
        timeout 20 cursor-agent create-chat 2>/dev/null | head -n 1 >"$note"
    fi
    [ -f "$note" ] && cat "$note"
  switches: [-f, --force, --yolo, --approve-mcps]
  unless: [--resume*, --continue, -p, --print, -h, --help, -v, --version, create-chat, login,
    logout, ls, mcp, resume, status]
  prompt: [--, "{}"]
# From its documentation and others' reports, not from a recording.
status:
  approve: y
  refuse: Escape
  rules:
    - {state: blocked, screen: 'Run this command\?|Run \(once\) \(y\)', rows: 12, detail: approve a command}
    - {state: working, screen: 'ctrl\+c to stop', rows: 8}
