#!/bin/sh
# Stands for each of git's hooks in a session with protected branches. As pre-push it refuses
# those. Under every name it then runs the repository's own hook.
set -f
name=${0##*/}
own=$(GIT_CONFIG_COUNT=${ABX_GIT_CONFIG_COUNT:-0} git rev-parse --git-path hooks)/$name
if [ "$name" != pre-push ]; then
    [ -x "$own" ] || exit 0
    exec "$own" "$@"
fi

updates=
while read -r from from_id to to_id; do
    for pattern in ${ABX_PROTECTED_BRANCHES-}; do
        # shellcheck disable=SC2254 # it is a pattern
        case $to in refs/heads/$pattern)
            echo "abx-tui: the policy protects the branch ${to#refs/heads/}; push to another" >&2
            exit 1
            ;;
        esac
    done
    updates="$updates$from $from_id $to $to_id
"
done
[ ! -x "$own" ] || printf %s "$updates" | "$own" "$@"
