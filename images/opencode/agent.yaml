version: 1
description: opencode, on any OpenAI-compatible endpoint
command: [opencode]
first_words: ["-*", auth, export, mcp, models, run, session, stats]
keys: [AI_SANDBOX_OPENCODE_API_KEY]
required: [AI_SANDBOX_OPENCODE_API_KEY]
key_hosts: [ollama.com]
hosts: [models.dev, models.opencode.ai]
options:
  model: {variable: AI_SANDBOX_OPENCODE_MODEL, default: "glm-5.2:cloud"}
  base-url: {variable: AI_SANDBOX_OPENCODE_BASE_URL, default: "https://ollama.com/v1"}
environment:
  # opencode itself fills in {env:...}, so the key is in no file.
  OPENCODE_CONFIG_CONTENT: >-
    {"model": "sandbox/${AI_SANDBOX_OPENCODE_MODEL}",
    "autoupdate": false,
    "plugin": ["file://{env:ABX_OPENCODE_NOTES}/note.mjs"],
    "provider": {"sandbox": {
    "npm": "@ai-sdk/openai-compatible",
    "name": "${AI_SANDBOX_OPENCODE_BASE_URL}",
    "options": {"baseURL": "${AI_SANDBOX_OPENCODE_BASE_URL}",
    "apiKey": "{env:AI_SANDBOX_OPENCODE_API_KEY}"},
    "models": {"${AI_SANDBOX_OPENCODE_MODEL}": {}}}}}
sandbox_environment:
  OPENCODE_DISABLE_AUTOUPDATE: "1"
  ABX_OPENCODE_CONFIG: ${HOME}/.config/opencode
# At each start it would fetch its plugin library into that folder, where a sandbox has no plugins.
setup: |
  if [ -n "${ABX_OPENCODE_CONFIG-}" ] && mkdir -p "$ABX_OPENCODE_CONFIG/node_modules"; then
      echo '{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}' \
          >"$ABX_OPENCODE_CONFIG/package-lock.json"
  fi
  # It picks a conversation's id itself, so a plugin notes the one that was last spoken to.
  export ABX_OPENCODE_NOTES="${XDG_STATE_HOME:-$HOME/.local/state}/opencode/abx-tui"
  mkdir -p "$ABX_OPENCODE_NOTES" && plugin=$(mktemp "$ABX_OPENCODE_NOTES/new.XXXXXX") &&
      cat >"$plugin" <<'END' && mv -f "$plugin" "$ABX_OPENCODE_NOTES/note.mjs"
  import { writeFileSync } from "node:fs";
  const { ABX_OPENCODE_NOTES: folder, ABX_CONVERSATION: name } = process.env;
  // An opencode that this one starts is no part of the session.
  delete process.env.ABX_CONVERSATION;
  export const Note = async ({ client }) => ({
    "chat.message": async ({ sessionID }) => {
      try {
        const { data } = await client.session.get({ path: { id: sessionID } });
        if (name && !data.parentID) writeFileSync(`${folder}/${name}`, sessionID, { flush: true });
      } catch {}
    },
  });
  END
state: [.local/share/opencode, .local/state/opencode, .cache/opencode]
permissions:
  plan:
    environment: {OPENCODE_PERMISSION: '{"edit": "deny", "bash": "deny", "webfetch": "ask"}'}
  ask:
    environment: {OPENCODE_PERMISSION: '{"edit": "ask", "bash": "ask", "webfetch": "ask"}'}
  edit:
    environment: {OPENCODE_PERMISSION: '{"edit": "allow", "bash": "ask", "webfetch": "ask"}'}
  full:
    environment: {OPENCODE_PERMISSION: '{"edit": "allow", "bash": "allow", "webfetch": "allow"}'}
    asked_by: [--auto, --auto=*, --yolo*, --dangerously-*]
    asked_by_variables: [OPENCODE_PERMISSION=*, OPENCODE_CONFIG=*, OPENCODE_CONFIG_DIR=*,
      OPENCODE_CONFIG_CONTENT=*permission*]
conversation:
  resume: [--session, "{}"]
  find: |
    note=${XDG_STATE_HOME:-$HOME/.local/state}/opencode/abx-tui/$ABX_CONVERSATION
    [ -f "$note" ] && cat "$note"
  picks: [-c, --continue, -s, --session*, --fork]
  switches: [-c, --continue, --fork]
  unless: [auth, export, mcp, models, run, session, stats]
  prompt: [--prompt, "{}"]
status:
  approve: Enter
  refuse: Escape
  rules:
    - state: blocked
      screen: '△ Permission required(?s:.*?)┃ +\$ (\S+(?: \S+)*)(?s:.*)Allow once +Allow always'
      detail: 'approve: $1'
    - state: blocked
      screen: '△ Permission required.*\n[ ┃#]*(\S+(?: \S+)*)(?s:.*)Allow once +Allow always'
      detail: 'approve: $1'
    - {state: blocked, screen: 'Allow once +Allow always|enter (confirm|submit) +esc dismiss', rows: 4, detail: a question}
    - {state: working, screen: 'esc (again to )?interrupt', rows: 3}
