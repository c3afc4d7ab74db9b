"""Runs the real abx-tui with a cleared environment, a scratch home and only loopback."""

import ctypes
import fcntl
import functools
import glob
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import unittest

PROGRAM = os.path.abspath(os.environ.get("ABX_PROGRAM", "abx-tui"))
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
BUSYBOX_IMAGE = "localhost/abx-tui/busybox:1"
PATIENCE = int(os.environ.get("ABX_TESTS_PATIENCE", 30))  # seconds


def find(program):
    return shutil.which(program, path=os.environ.get("PATH", "") + ":" + SYSTEM_PATH)


def require(available, why):
    """Skips, except in CI, where everything is expected to be there."""
    if available:
        return
    if os.environ.get("ABX_TESTS_REQUIRE_ALL"):
        raise AssertionError(why)
    raise unittest.SkipTest(why)


def podman_environment():
    """Rootless podman keeps the user's own storage, which a scratch home could not delete."""
    kept = ["CONTAINERS_CONF", "CONTAINERS_STORAGE_CONF"]
    if os.geteuid() != 0:
        kept += ["XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"]
    env = {name: os.environ[name] for name in kept if name in os.environ}
    if os.geteuid() == 0:
        return env
    env["XDG_DATA_HOME"] = os.environ.get("XDG_DATA_HOME", os.path.expanduser("~/.local/share"))
    storage = os.path.expanduser("~/.config/containers/storage.conf")
    if os.path.exists(storage):
        env.setdefault("CONTAINERS_STORAGE_CONF", storage)
    return env


def is_alive(pid):
    """A zombie's sockets and locks stay open until its last thread has gone."""
    try:
        with open(f"/proc/{pid}/stat", errors="replace") as stat:
            fields = stat.read().rsplit(")", 1)[1].split()
            return fields[0] != "Z" or int(fields[17]) > 1
    except OSError:
        return False


def until(condition, what, seconds=PATIENCE):
    """Returns the condition's first true value. `what` may be a function, for the failure."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")
        time.sleep(0.02)
    return value


class Case(unittest.TestCase):
    """Each test has a server of its own. `self.project` is the current folder of every command."""

    maxDiff = None
    program = PROGRAM

    def setUp(self):
        self.root = os.path.realpath(tempfile.mkdtemp(prefix="abx-test-"))
        self.home = self.folder("home")
        self.project = self.folder("home/project")
        self.state = f"{self.root}/abx/state"
        wanted = [os.path.dirname(p) for p in map(find, ("podman", "tmux")) if p]
        search = [folder for folder in os.get_exec_path() if folder in wanted]
        self.env = {
            "PATH": ":".join([os.path.dirname(PROGRAM), *search, SYSTEM_PATH]),
            "HOME": self.home,
            "ABX_HOME": f"{self.root}/abx",
            "ABX_NO_LINGER_WARNING": "1",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/sh",
            "PS1": "$ ",
            "ASAN_OPTIONS": f"log_path={self.root}/sanitizer",
            "UBSAN_OPTIONS": f"log_path={self.root}/sanitizer:print_stacktrace=1",
            **podman_environment(),
        }
        self.addCleanup(self.clean_up)

    def clean_up(self):
        if os.path.exists(self.env["ABX_HOME"] + "/state/server.lock"):
            self.call("stop", "--all")
            pid = self.server_pid()
            self.call("server", "stop")
            until(lambda: not is_alive(pid), "the server to end")
        reports = [self.read(path) for path in glob.glob(f"{self.root}/sanitizer*")]
        shutil.rmtree(self.root, ignore_errors=True)
        self.assertFalse(reports, "\n".join(reports))

    def folder(self, name):
        path = os.path.join(self.root, name)
        os.makedirs(path, exist_ok=True)
        return path

    def write(self, name, content, mode=0o644):
        """`name` is relative to the project."""
        path = os.path.join(self.project, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
        os.chmod(path, mode)
        return path

    def read(self, name, binary=False):
        """Empty while the file does not exist."""
        try:
            with open(os.path.join(self.project, name), "rb") as file:
                content = file.read()
        except FileNotFoundError:
            content = b""
        return content if binary else content.decode(errors="replace")

    def spawn(self, *args, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": -1, "stderr": -1, **options}
        environment = {**self.env, **(env or {})}
        return subprocess.Popen([self.program, *args], env=environment, cwd=self.project, **options)

    def call(self, *args, input="", env=None, cwd=None):
        """Text in and out, unless `input` is bytes."""
        return subprocess.run(
            [self.program, *args],
            input=input,
            env={**self.env, **(env or {})},
            cwd=cwd or self.project,
            capture_output=True,
            encoding=None if isinstance(input, bytes) else "utf-8",
            timeout=4 * PATIENCE,
        )

    def abx(self, *args, **options):
        """The output of a command that must succeed."""
        result = self.call(*args, **options)
        self.assertEqual(result.returncode, 0, f"{args}: {result.stderr}")
        return result.stdout

    def refused(self, code, message, *args, **options):
        result = self.call(*args, **options)
        self.assertEqual((result.returncode, result.stdout), (code, ""), result.stderr)
        self.assertIn(message, result.stderr)

    def host(self, name, script="exec sh", *options):
        """Starts an unsandboxed session."""
        launch = ("run", "--sandbox", "off", "--detach", "--name", name, *options)
        self.assertEqual(self.abx(*launch, "--", "sh", "-c", script), name + "\n")

    def recorder(self, name, first="", *options):
        """Starts a session that prints `first`, then copies its raw input to the file `name`."""
        self.write(f"{name}.first", first)
        self.host(name, f"stty raw -echo; cat {name}.first; printf ready; cat >{name}", *options)
        self.wait_text(name, "ready")

    def player(self, name, *options):
        """Like a recorder, but returns a function that makes the session print bytes."""
        os.mkfifo(f"{self.project}/{name}.fifo")
        self.host(name, f"stty raw -echo; cat {name}.fifo & cat >{name}", *options)
        fifo = open(f"{self.project}/{name}.fifo", "wb", buffering=0)
        self.addCleanup(fifo.close)
        return lambda data: fifo.write(data.encode() if isinstance(data, str) else data)

    def recordings(self):
        """The name, header, output and moments of each."""
        folder = os.environ.get("ABX_RECORDINGS")
        if not folder:
            raise unittest.SkipTest("ABX_RECORDINGS does not name a folder of recordings")
        casts = sorted(glob.glob(f"{folder}/*.cast"))
        self.assertTrue(casts)
        for cast in casts:
            header, *events = map(json.loads, filter(None, self.read(cast).split("\n")))
            output = "".join(event[2] for event in events if event[1] == "o").encode()
            moments = json.loads(self.read(cast[:-5] + ".screens.json"))
            yield os.path.basename(cast)[:-5], header, output, moments

    def settings(self, text):
        return self.write(f"{self.root}/abx/config/config.yaml", text)

    def expect_state(self, name, state, detail=None):
        def look():
            session = self.sessions()[name]
            return session["state"] == state and detail in (None, session["detail"])

        until(look, lambda: f"{state} {detail}, not:\n{self.abx('explain', name)}")

    def expect_input(self, name, expected):
        read = functools.partial(self.read, name, binary=True)
        until(lambda: len(read()) >= len(expected), lambda: f"{expected[:99]} in {read()[:99]}")
        self.assertEqual(read(), expected)

    def lasting(self):
        """The sessions, less what changes by itself."""
        return {name: {**s, "usage": None} for name, s in self.sessions().items()}

    def sessions(self):
        return {session["name"]: session for session in json.loads(self.abx("list", "--json"))}

    def server_pid(self):
        return json.loads(self.abx("server", "status", "--json"))["pid"]

    def type(self, name, line):
        self.abx("send", name, "--", line, "--key", "Enter")

    def wait_text(self, name, pattern):
        result = self.call("wait", name, "--text", pattern, "--timeout", str(PATIENCE))
        if result.returncode != 0:
            self.fail(result.stderr + self.call("capture", name).stdout)

    def expect_resumed(self, name, pattern):
        """`wait` gives up at once on a session that has yet to be resumed."""
        until(lambda: self.sessions()[name]["state"] != "exited", f"{name} to be resumed")
        self.wait_text(name, pattern)

    def wait_exit(self, name):
        self.abx("wait", name, "--exit", "--timeout", str(PATIENCE))
        return self.sessions()[name]["exit_code"]


class SandboxCase(Case):
    """Needs real podman. What the first test finds out about the host goes to the later ones."""

    facts = None

    def setUp(self):
        require(find("podman"), "podman is not installed")
        require(find("busybox"), "busybox is not installed")
        super().setUp()
        if SandboxCase.facts:
            os.makedirs(self.state, mode=0o700)
            self.write(f"{self.state}/host.json", SandboxCase.facts)

    def clean_up(self):
        SandboxCase.facts = self.read(f"{self.state}/host.json") or SandboxCase.facts
        super().clean_up()

    def sandbox(self, name, *options):
        """Starts a shell in a sandbox with no network."""
        launch = ("shell", "--network-off", "--detach", "--name", name, *options)
        self.assertEqual(self.abx(*launch), name + "\n")

    def inside(self, name, script):
        return self.abx("exec", name, "--", "sh", "-c", script)

    def podman(self, *args, check=True):
        runtime = json.loads(self.read(f"{self.state}/host.json") or "{}").get("runtime")
        command = ["podman", *(["--runtime", runtime] if runtime else []), *args]
        # A listing fails when another test removes one of its rows meanwhile.
        for _ in range(5 if args[0] in ("images", "ps") else 1):
            result = subprocess.run(command, env=self.env, capture_output=True, text=True)
            if " not known" not in result.stderr:
                break
        self.assertFalse(check and result.returncode, result.stderr)
        return result.stdout


def has_only_loopback():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def leave_network():
    """As root, moves to a network namespace that has only loopback. Says whether that is so."""
    clone_newnet, siocsifflags, up_and_running = 0x40000000, 0x8914, 0x41
    if os.geteuid() == 0 and ctypes.CDLL(None).unshare(clone_newnet) == 0:
        with socket.socket() as control:
            fcntl.ioctl(control, siocsifflags, struct.pack("16sH22x", b"lo", up_and_running))
    return has_only_loopback()


def spare_children_our_ignored_signals():
    """A background job ignores these. Unlike that, a handler is not inherited."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def main():
    leave_network()
    spare_children_our_ignored_signals()
    result = unittest.main(exit=False, verbosity=2).result
    failed, skipped = len(result.failures) + len(result.errors), len(result.skipped)
    print(
        f"{max(0, result.testsRun - failed - skipped)} passed, {failed} failed, {skipped} skipped"
    )
    sys.exit(1 if failed else 77 if skipped >= result.testsRun else 0)
