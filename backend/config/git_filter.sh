#!/bin/sh
# Usage: git_filter.sh clean|smudge NAME PATH
# Takes the place of a git filter that neither the image nor the repository defines in a sandbox.
# Files are checked out as git stores them, and only that same content can be added again.
if [ "$2" = lfs ] && command -v git-lfs >/dev/null; then
    exec git-lfs "$1" -- "$3"
fi
[ "$1" = clean ] || exec cat

given=$(git hash-object --no-filters --stdin) || exit
for stored in ":0:$3" "HEAD:$3"; do
    if [ "$given" = "$(git rev-parse --quiet --verify "$stored")" ]; then
        exec git cat-file blob "$given"
    fi
done
echo "abx-tui: $3 needs the git filter \"$2\", which this sandbox does not have" >&2
exit 1
