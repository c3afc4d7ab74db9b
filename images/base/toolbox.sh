#!/bin/sh
# Installs the toolbox with the image's own package manager. What cannot be had is named
# and left out.
# shellcheck disable=SC2086 # the lists are meant to be split
set -eu

wanted="ansible ansible-lint bash binutils ca-certificates curl diffutils findutils gawk git
    git-lfs grep gzip jq less lsof make patch poppler-utils python3 ripgrep rsync ruff sed strace tar
    tree unzip uv wget yamllint yq zip"
# An image that brings its own Node.js keeps it.
command -v npm >/dev/null || wanted="$wanted nodejs npm"

# Narrows $wanted to the names in $1.
keep_carried() {
    carried=
    for package in $wanted; do
        if printf '%s\n' "$1" | grep -qxF "$package"; then
            carried="$carried $package"
        else
            echo "toolbox: this distribution has no $package"
        fi
    done
    wanted=$carried
}

with_apt() {
    wanted="$wanted fd-find iproute2 mupdf-tools netcat-openbsd openssh-client pandoc procps
        python3-pip python3-pytest python3-venv shellcheck vim"
    export DEBIAN_FRONTEND=noninteractive
    apt-get update
    keep_carried "$(apt-cache pkgnames)"
    apt-get install -y --no-install-recommends $wanted
    command -v fd >/dev/null || ln -s /usr/bin/fdfind /usr/local/bin/fd
    apt-get clean
    rm -rf /var/lib/apt/lists/*
}

with_apk() {
    wanted="$wanted fd iproute2 libgcc libstdc++ mupdf-tools netcat-openbsd openssh-client-default
        pandoc-cli procps-ng py3-pip py3-pytest shellcheck vim"
    apk update
    keep_carried "$(apk search --quiet)"
    apk add $wanted
    rm -rf /var/cache/apk/*
}

with_dnf() {
    wanted="$wanted ShellCheck fd-find iproute mupdf nmap-ncat openssh-clients pandoc procps-ng
        python3-pip python3-pytest vim-enhanced"
    dnf install -y --setopt=strict=0 --setopt=install_weak_deps=False --setopt=tsflags=nodocs $wanted
    dnf clean all
}

# Few distributions carry these two, and their makers publish wheels.
with_pip() {
    for tool in uv ruff; do
        command -v $tool >/dev/null || PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --quiet \
            --no-cache-dir --only-binary :all: --retries 1 $tool ||
            echo "toolbox: pip could not install $tool"
    done
}

if command -v apt-get >/dev/null; then
    with_apt
elif command -v apk >/dev/null; then
    with_apk
elif command -v dnf >/dev/null; then
    with_dnf
else
    echo "toolbox: this image has no apt, apk or dnf, so it stays as it is"
    exit
fi
with_pip
