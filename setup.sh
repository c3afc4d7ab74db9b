#!/bin/sh
# Installs what abx-tui needs, builds it in ./build, and then runs, tests or installs it.
set -eu

usage() {
    cat <<'TEXT'
Usage: ./setup.sh COMMAND [OPTIONS]

  run [ARGS...]   build, and open the cockpit (or run "abx-tui ARGS...")
  test            build, and run the tests
  install         build, and install under ~/.local
  uninstall       remove what install put there
  deps            only install the packages that building, running and testing need

  --prefix DIR    install or uninstall there; PREFIX=DIR does the same
  --with-web      install npm if the browser's terminal needs it, and enable abx-tui-web.service
  --no-web        do not fetch xterm.js; "abx-tui web" then has no terminal
  --yes           agree to every offer: the PATH entry, and on uninstall the removal of
                  sessions, images and configuration. With no terminal, the answer is no.
TEXT
}

say() { printf 'setup: %s\n' "$*" >&2; }
die() { say "$@" && exit 1; }
where() { command -v "$1" || command -v "/usr/sbin/$1"; }
has() { where "$1" >/dev/null; }

source_dir=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
build_dir=${BUILD_DIR:-$source_dir/build}
prefix=${PREFIX:-$HOME/.local}
agreed=false
web=auto

# What is needed, how to tell that it is there, and its package for apt, dnf and pacman.
needs() {
    cat <<'TEXT'
build  program:cc          gcc                gcc               gcc
build  program:make        make               make              make
build  program:autoreconf  autoconf           autoconf          autoconf
build  program:automake    automake           automake          automake
build  program:pkg-config  pkg-config         pkgconf-pkg-config pkgconf
build  static-libc         libc6-dev          glibc-static      glibc
build  library:ncursesw    libncurses-dev     ncurses-devel     ncurses
build  library:vterm       libvterm-dev       libvterm-devel    libvterm
build  library:libuv       libuv1-dev         libuv-devel       libuv
build  library:json-c      libjson-c-dev      json-c-devel      json-c
build  library:yaml-0.1    libyaml-dev        libyaml-devel     libyaml
build  library:libutf8proc libutf8proc-dev    utf8proc-devel    libutf8proc
build  library:libpcre2-8  libpcre2-dev       pcre2-devel       pcre2
build  library:liblz4      liblz4-dev         lz4-devel         lz4
build  library:libcrypto   libssl-dev         openssl-devel     openssl
build  library:libseccomp  libseccomp-dev     libseccomp-devel  libseccomp
build  library:fuse3       libfuse3-dev       fuse3-devel       fuse3
build  program:fusermount3 fuse3              fuse3             fuse3
build  llhttp              libllhttp-dev      llhttp-devel      llhttp
build  header:wslay/wslay.h libwslay-dev      wslay-devel       libwslay
build  library:zlib        zlib1g-dev         zlib-devel        zlib
build  library:libzstd     libzstd-dev        libzstd-devel     zstd
build  library:libbrotlidec libbrotli-dev     brotli-devel      brotli
build  library:libbpf      libbpf-dev         libbpf-devel      libbpf
build  program:clang       clang              clang             clang
build  program:podman      podman             podman            podman
build  program:newuidmap   uidmap             shadow-utils      shadow
build  runtime             runc               runc              runc
build  network             slirp4netns        passt             passt
build  static-busybox      busybox-static     busybox           busybox
build  program:tar         tar                tar               tar
build  program:git         git                git               git
test   library:cmocka      libcmocka-dev      libcmocka-devel   cmocka
test   program:clang       clang              clang             clang
test   library:libbpf      libbpf-dev         libbpf-devel      libbpf
test   program:python3     python3            python3           python
test   program:git-lfs     git-lfs            git-lfs           git-lfs
test   program:gpg         gnupg              gnupg2            gnupg
test   program:tmux        tmux               tmux              tmux
test   program:pgrep       procps             procps-ng         procps-ng
test   program:ip          iproute2           iproute           iproute2
test   program:ssh         openssh-client     openssh-clients   openssh
test   program:sshd        openssh-server     openssh-server    openssh
test   program:vim         vim                vim-enhanced      vim
test   program:curl        curl               curl              curl
test   program:openssl     openssl            openssl           openssl
test   program:zstd        zstd               zstd              zstd
test   program:less        less               less              less
test   program:npm         npm                npm               npm
web    program:npm         npm                npm               npm
TEXT
}

is_present() {
    case $1 in
    program:*) has "${1#*:}" ;;
    library:*) has pkg-config && pkg-config --exists "${1#*:}" ;;
    header:*) [ -f "/usr/include/${1#*:}" ] ;;
    llhttp) is_present library:libllhttp || [ -f /usr/share/llhttp/llhttp.c ] ;;
    static-libc) has cc && [ -f "$(cc -print-file-name=libc.a)" ] ;;
    static-busybox) has busybox && ! ldd "$(where busybox)" 2>/dev/null | grep -q '=>' ;;
    network) has pasta || has slirp4netns ;;
    # crun refuses hybrid cgroups.
    runtime) has runc || [ -f /sys/fs/cgroup/cgroup.controllers ] ;;
    esac
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif has sudo; then
        sudo "$@"
    else
        die "there is no sudo; as root, run: $*"
    fi
}

install_packages() {
    manager=none
    for candidate in pacman dnf apt-get; do
        if has $candidate; then manager=$candidate; fi
    done
    missing=$(needs | while read -r purpose check apt dnf pacman; do
        if [ "$purpose" = build ] || [ "$purpose" = "$1" ] && ! is_present "$check"; then
            case $manager in
            dnf) echo "$dnf" ;;
            pacman) echo "$pacman" ;;
            *) echo "$apt" ;;
            esac
        fi
    done | sort -u | tr '\n' ' ')
    [ -n "$missing" ] || return 0
    [ $manager != none ] || die "no apt, dnf or pacman here; install the likes of: $missing"
    say "installing with $manager: $missing"
    # shellcheck disable=SC2086 # one word for each package
    case $manager in
    apt-get)
        as_root apt-get update -qq || say "could not update the package lists; trying the old ones"
        # Before Debian 13 there is no library, but a package with its sources.
        if ! apt-cache show libllhttp-dev 2>/dev/null | grep -q '^Version:'; then
            missing=$(echo "$missing" | sed s/libllhttp-dev/node-llhttp/)
        fi
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
        ;;
    dnf) as_root dnf install -y $missing ;;
    pacman) as_root pacman -S --needed --noconfirm $missing ;;
    esac >&2
}

# Configures again only when the options have changed.
configure() {
    if [ ! -x "$source_dir/configure" ]; then
        (cd "$source_dir" && autoreconf --install) >/dev/null 2>&1 ||
            (cd "$source_dir" && autoreconf --install)
    fi
    if [ -f "$source_dir/config.status" ]; then
        say "the source folder is already configured, so that build is used"
        build_dir=$source_dir
    fi
    mkdir -p "$build_dir"
    wanted="$prefix ${CONFIGURE_FLAGS:-} $(pkg-config --modversion cmocka 2>/dev/null || true)"
    wanted="$wanted $(pkg-config --modversion libbpf 2>/dev/null || true) $(where clang || true)"
    [ "$(cat "$build_dir/setup.log" 2>/dev/null)" != "$wanted" ] || return 0
    say "configuring"
    # autoconf refuses a source path with a space in it, so the usual one is given as "..".
    case $build_dir in
    "$source_dir") script=./configure ;;
    "$source_dir/build") script=../configure ;;
    *) script=$source_dir/configure ;;
    esac
    # shellcheck disable=SC2086 # several flags
    (cd "$build_dir" && "$script" --quiet --prefix="$prefix" ${CONFIGURE_FLAGS:-}) >&2
    # The prefix is compiled into this one.
    rm -f "$build_dir/backend/base/paths.o"
    printf '%s\n' "$wanted" >"$build_dir/setup.log"
}

run_make() { make --no-print-directory -s -C "$build_dir" -j"$(nproc)" "$@"; }

# Only the browser's terminal needs it, so a failure stops nothing.
fetch_xterm() {
    folder=$source_dir/backend/web
    version=$(sed -n 's|.*"@xterm/xterm": \("[^"]*"\).*|\1|p' "$folder/package.json")
    if [ $web = no ] ||
        grep -qsF "\"version\": $version" "$folder/node_modules/@xterm/xterm/package.json"; then
        return 0
    fi
    has npm || { say "there is no npm, so \"abx-tui web\" gets no terminal; see --with-web" && return; }
    say "fetching xterm.js"
    (cd "$folder" && npm ci --ignore-scripts --omit=dev --no-audit --no-fund --loglevel=error \
        --fetch-retries=0 --fetch-timeout=30000) >&2 ||
        say "could not fetch xterm.js, so \"abx-tui web\" gets no terminal"
}

build() {
    install_packages "$1"
    [ $web != yes ] || install_packages web
    fetch_xterm
    configure
    say "building"
    run_make >&2
}

offer() {
    ! $agreed || return 0
    if [ ! -t 0 ]; then
        say "not done, for want of a terminal or --yes: $1"
        return 1
    fi
    printf 'setup: %s? [y/N] ' "$1" >&2
    read -r answer && case $answer in [yY]*) ;; *) false ;; esac
}

config_dir() {
    if [ -n "${ABX_HOME:-}" ]; then echo "$ABX_HOME/config"; else
        echo "${XDG_CONFIG_HOME:-$HOME/.config}/abx-tui"
    fi
}

state_dir() {
    if [ -n "${ABX_HOME:-}" ]; then echo "$ABX_HOME/state"; else
        echo "${XDG_STATE_HOME:-$HOME/.local/state}/abx-tui"
    fi
}

PATH_MARK='# added by abx-tui'

profile_file() {
    case ${SHELL:-} in
    */zsh) echo "${ZDOTDIR:-$HOME}/.zshrc" ;;
    */bash) echo "$HOME/.bashrc" ;;
    */fish) echo "${XDG_CONFIG_HOME:-$HOME/.config}/fish/config.fish" ;;
    *) echo "$HOME/.profile" ;;
    esac
}

offer_path() {
    profile=$(profile_file)
    case ":$PATH:" in *":$prefix/bin:"*) return 0 ;; esac
    quoted="'$(printf '%s' "$prefix/bin" | sed "s/'/'\\\\''/g")'"
    case $profile in
    *.fish) line="fish_add_path -gP $quoted $PATH_MARK" ;;
    *) line="export PATH=$quoted:\"\$PATH\" $PATH_MARK" ;;
    esac
    if ! grep -qsxF "$line" "$profile" && offer "add $prefix/bin to PATH in $profile"; then
        mkdir -p "$(dirname "$profile")"
        printf '\n%s\n' "$line" >>"$profile"
    fi
}

# Whether it runs this prefix's program. With no bus, only the link that enables it can tell.
is_own_unit() {
    link=${XDG_CONFIG_HOME:-$HOME/.config}/systemd/user/default.target.wants/$1
    { systemctl --user cat "$1" || cat "$link"; } 2>/dev/null | grep -qF "\"$prefix/bin/abx-tui\""
}

install() {
    build build
    run_make install >/dev/null
    if [ ! -e "$(config_dir)/env" ] && [ -f "$source_dir/images/env.template" ]; then
        (umask 077 && mkdir -p "$(config_dir)" &&
            cat "$source_dir/images/env.template" >"$(config_dir)/env")
        say "API keys can go in $(config_dir)/env"
    fi
    # One that runs would serve the new page from the old program.
    if is_own_unit abx-tui-web.service; then
        systemctl --user try-restart abx-tui-web.service >&2 || true
    fi
    # By its path, since systemd looks only under some prefixes.
    if [ $web = yes ] &&
        ! systemctl --user enable --now "$prefix/share/systemd/user/abx-tui-web.service" >&2; then
        say "could not start abx-tui-web.service; \"abx-tui web\" runs it in a terminal"
    fi
    offer_path
    say "installed $prefix/bin/abx-tui"
}

remove_own_things() {
    program=$prefix/bin/abx-tui
    if [ -x "$program" ] && [ -d "$(state_dir)" ]; then
        if [ "$("$program" list --json)" != "[]" ]; then
            offer "stop all sessions" || die "nothing was removed, since sessions would be left with no way to stop them"
            "$program" stop --all
        fi
        "$program" server stop
    fi
    images=$(podman images --format '{{.Repository}}:{{.Tag}}' 2>/dev/null |
        grep '^localhost/abx-tui/' | tr '\n' ' ') || true
    if [ -n "$images" ] && offer "remove the images $images"; then
        # shellcheck disable=SC2086 # one word for each image
        podman rmi $images >/dev/null || say "images that are in use were kept"
    fi
    if [ -d "$(config_dir)" ] || [ -d "$(state_dir)" ] &&
        offer "delete the configuration, keys, sign-ins and sessions' checkouts in $(config_dir) and $(state_dir)"; then
        # What a rootless container has made may belong to one of its own users.
        rm -rf "$(config_dir)" "$(state_dir)" 2>/dev/null ||
            podman unshare rm -rf "$(config_dir)" "$(state_dir)" || say "some of that is left"
    fi
    profile=$(profile_file)
    if grep -qs "$PATH_MARK\$" "$profile" && offer "remove the PATH entry from $profile"; then
        # Written in place, since the profile may be a link.
        kept=$(grep -v "$PATH_MARK\$" "$profile" || true)
        printf '%s\n' "$kept" >"$profile"
    fi
}

uninstall() {
    [ -e "$prefix/bin/abx-tui" ] || die "abx-tui is not installed in $prefix; pass --prefix"
    configure
    remove_own_things
    for unit in abx-tui-web.service abx-tui.service; do
        if is_own_unit $unit; then systemctl --user disable --now $unit >&2 || true; fi
    done
    run_make uninstall >/dev/null
    find "$prefix/share/abx-tui" "$prefix/libexec/abx-tui" "$prefix/share/doc/abx-tui" \
        -depth -type d -empty -delete 2>/dev/null || true
    say "removed abx-tui from $prefix"
}

read_options() {
    while [ $# -gt 0 ]; do
        case $1 in
        --prefix=*) prefix=${1#*=} ;;
        --prefix) [ $# -gt 1 ] || die "--prefix needs a folder"; prefix=$2; shift ;;
        --yes | -y) agreed=true ;;
        --with-web) web=yes ;;
        --no-web) web=no ;;
        -*) say "unknown option $1" && usage >&2 && exit 2 ;;
        *) prefix=$1 ;;
        esac
        shift
    done
    case $prefix in /*) ;; \~/*) prefix=$HOME/${prefix#??} ;; *) prefix=$PWD/$prefix ;; esac
}

command=${1:-}
[ $# = 0 ] || shift
case $command in
run)
    # Without a network each try takes long, and the cockpit does not need it.
    if [ "${1:-}" != web ] && { ! has npm || [ -e "$build_dir/setup.log" ]; }; then web=no; fi
    build build
    exec "$build_dir/abx-tui" "$@"
    ;;
test)
    build test
    run_make check
    ;;
install | uninstall)
    read_options "$@"
    $command
    ;;
deps) install_packages test ;;
help | --help | -h) usage ;;
*) usage >&2 && exit 2 ;;
esac
