version: 1
description: Codex, with an API key or a ChatGPT sign-in
command: [codex]
first_words: ["-*", "* *", apply, e, exec, fork, login, logout, mcp, resume, review]
# Its own sandbox needs user namespaces, which ours denies. The container is the boundary.
# A shell snapshot would write the environment, keys included, into the state folder. Any -c also
# keeps it off the background server, whose socket in that folder may be another sandbox's.
sandbox_arguments: [-c, features.shell_snapshot=false, --sandbox, danger-full-access]
mount_arguments: [--add-dir, /agbx]
keys: [OPENAI_API_KEY]
key_hosts: [api.openai.com]
model_hosts: [chatgpt.com]
hosts: [auth.openai.com]
unwanted_hosts: [ab.chatgpt.com]
startup_hosts: [github.com, api.github.com, raw.githubusercontent.com, registry.npmjs.org]
options:
  model: {variable: ABX_CODEX_MODEL}
  base-url: {variable: OPENAI_BASE_URL}
sandbox_environment:
  CODEX_HOME: ${HOME}/.codex
  ABX_CODEX_DEVICE_LOGIN: "1"
state: [.codex]
sign_in_files: [.codex/auth.json]
setup: |
  state=${CODEX_HOME:-$HOME/.codex}
  # A browser cannot call back into a sandbox, so a sign-in there uses a code.
  if [ "$*" = login ] && [ -n "${ABX_CODEX_DEVICE_LOGIN-}" ]; then set -- login --device-auth; fi
  case ${1-} in login | logout | -h | --help | -V | --version) exec codex "$@" ;; esac
  # "codex login --with-api-key" would store the key. A provider only names its variable.
  if [ -n "${OPENAI_BASE_URL-}" ] || { [ -n "${OPENAI_API_KEY-}" ] && [ ! -e "$state/auth.json" ]; }; then
      provider="name=\"OpenAI\",wire_api=\"responses\",base_url=\"${OPENAI_BASE_URL:-https://api.openai.com/v1}\""
      set -- -c model_provider=abx -c "model_providers.abx={$provider${OPENAI_API_KEY:+,env_key=\"OPENAI_API_KEY\"}}" "$@"
  elif [ -n "${ABX_CODEX_DEVICE_LOGIN-}" ] && [ -t 0 ] && [ ! -e "$state/auth.json" ] &&
      ! grep -qs '^model_provider' "$state/config.toml"; then
      codex login --device-auth || exit
  fi
  if [ -n "${ABX_CODEX_MODEL-}" ]; then set -- -c "model=\"$ABX_CODEX_MODEL\"" "$@"; fi
# Its own sandbox cannot start inside ours, so below "full" a command runs only once approved.
permissions:
  plan:
    sandbox_arguments: [-c, features.shell_snapshot=false]
    mount_arguments: []
    arguments: [-c, sandbox_mode=read-only, -c, approval_policy=never]
  ask:
    sandbox_arguments: [-c, features.shell_snapshot=false]
    mount_arguments: []
    arguments: [-c, sandbox_mode=read-only, -c, approval_policy=on-request]
    asked_by: [-a*on-request, --ask-for-approval=on-request]
  edit:
    sandbox_arguments: [-c, features.shell_snapshot=false]
    arguments: [-c, sandbox_mode=workspace-write, -c, approval_policy=on-request]
    asked_by: [-s*workspace-write, --sandbox=workspace-write, --full-auto]
  full:
    arguments: [-c, sandbox_mode=danger-full-access, -c, approval_policy=never]
    asked_by: [--dangerously-*, --yolo, --approve-for-me, -*danger-full-access*, -p*, --profile*,
      -c*sandbox*, --config=*sandbox*, -c*permission*, --config=*permission*, -c*approv*,
      --config=*approv*, -c*profile*, --config=*profile*]
# It picks the id itself, and shows the start of it in its title. A file's name has the rest.
conversation:
  always: [-c, 'tui.terminal_title=["activity", "project-name", "thread-id"]']
  resume: [resume, "{}"]
  title: '(?:^| )([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{4,12})(?:\.\.\.|…)?$'
  find: |
    for file in "${CODEX_HOME:-$HOME/.codex}"/sessions/*/*/*/rollout-*-"$ABX_CONVERSATION"*; do
        [ -f "$file" ] || continue
        rest=${file##*"$ABX_CONVERSATION"}
        echo "$ABX_CONVERSATION${rest%%[._]*}"
        break
    done
  picks: [resume, fork, --last, --all, --include-non-interactive]
  switches: [--last, --all, --include-non-interactive, --dangerously-*, --approve-for-me, --yolo,
    --no-*, --oss, --search, --strict-config]
  unless: [apply, e, exec, login, logout, mcp, review]
  prompt: [--, "{}"]
status:
  approve: Enter
  refuse: Escape
  rules:
    - {state: blocked, title: 'Action Required'}
    - {state: working, title: '^[\x{2801}-\x{28ff}]'}
    - state: blocked
      screen: 'Would you like to run the following command\?(?s:.*?)^ *\$ (.+)(?s:.*)esc to cancel\s*\z'
      detail: 'approve: $1'
    - {state: blocked, screen: '^ *(Would you like to .*\?)(?s:.*)esc to cancel\s*\z', detail: $1}
    - {state: blocked, screen: 'Trust this folder\?(?s:.*)enter continue.*\s*\z', detail: trust this folder}
    - {state: working, screen: 'esc to interrupt', rows: 8}
