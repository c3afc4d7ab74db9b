version: 1
description: Cursor Agent, with an API key or a sign-in
command: [cursor-agent]
first_words: ["-*", "* *", chat, login, logout, ls, mcp, resume, status]
keys: [CURSOR_API_KEY]
sandbox_environment:
  NO_OPEN_BROWSER: "1"
state: [.cursor, .config/cursor]
sign_in_files: [.config/cursor/auth.json]
