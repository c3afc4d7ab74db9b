"""A user's machine under qemu: Debian 12 with systemd, cgroup v2, rootless podman and BPF LSM.

The tests run on the host and log in over ssh. The guest's network leads nowhere, and what it writes
to its disk is thrown away. Both users are in the group that the shipped sudoers file names.
"""

import contextlib
import glob
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import unittest

sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "e2e"))
from harness import PATIENCE, PROGRAM, until  # noqa: E402

FOLDER = os.environ.get("ABX_VM_FOLDER", "/var/tmp/abx-tui-vm")
BUILD = os.path.dirname(PROGRAM)
ADDRESS = "192.168.76.15"
BOOT_SECONDS = 900  # an emulated machine on a busy host
GUARD = "/usr/local/libexec/abx-tui/abx-guard"

SET_UP = """
    echo /opt/abx >/etc/ld.so.conf.d/zz-abx.conf && ldconfig
    install -m 440 /usr/local/share/abx-tui/bpf/abx-guard.sudoers /etc/sudoers.d/abx-guard
    mkdir -p -m 1777 /reports
    printf '%s=log_path=/reports/log\\n' ASAN_OPTIONS UBSAN_OPTIONS >/etc/environment
    groupadd -f -U alice,bob abx-tui
    loginctl enable-linger alice bob
"""


class Panic(KeyboardInterrupt):
    """Holds the console's text. It has this base so that unittest ends the whole run for it."""


class Guest:
    def __init__(self, folder, port):
        self.folder, self.port = folder, port
        self.qemu = None

    def boot(self, kernel, *machine):
        network = f"user,model=virtio,restrict=on,net={ADDRESS}/24"
        options = "root=/dev/nvme0n1 rw rootwait console=ttyS0 loglevel=4 mitigations=off"
        # On a busy host, a user's systemd needs most of the usual 90 s to start.
        options += " systemd.default_timeout_start_sec=900"
        for unit in "podman-restart", "podman-auto-update":  # slow, and of no use here
            options += f" systemd.mask={unit}.service"
        self.qemu = subprocess.Popen(
            [
                *("qemu-system-x86_64", "-accel", "tcg", "-smp", "2", "-m", "2G"),
                *("-nodefaults", "-display", "none", "-serial", f"file:{self.folder}/console"),
                *("-kernel", f"{FOLDER}/linux-{kernel}", "-append", options),
                *("-drive", f"file={FOLDER}/disk,format=raw,if=none,id=disk,snapshot=on"),
                *("-device", "nvme,serial=disk,drive=disk", "-device", "virtio-rng-pci"),
                *("-nic", f"{network},hostfwd=tcp:127.0.0.1:{self.port}-{ADDRESS}:22"),
                *machine,
            ],
            stdin=subprocess.DEVNULL,
        )
        signal.signal(signal.SIGALRM, self.look_for_panic)
        signal.setitimer(signal.ITIMER_REAL, 2, 2)
        self.wait_for_login()

    def console(self):
        with open(f"{self.folder}/console", "a+", errors="replace") as file:
            file.seek(0)
            return file.read()

    def look_for_panic(self, *_):
        """A dead guest leaves its connections open, so each later test would wait its full time."""
        if "Kernel panic" in (text := self.console()):
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise Panic(text)

    def wait_for_login(self):
        def is_up():
            return self.qemu.poll() or self.call("root", "true").returncode == 0

        until(is_up, lambda: "a login, after:\n" + self.console()[-3000:], BOOT_SECONDS)
        assert self.qemu.poll() is None, "qemu has ended"

    def ssh(self, user, *options):
        """All of a user's commands share one login, until `log_out`."""
        settings = {
            "BatchMode": "yes",
            "ConnectTimeout": "60",
            "ControlMaster": "auto",
            "ControlPath": f"{self.folder}/%r",
            "ControlPersist": "yes",
            "IdentitiesOnly": "yes",
            "KexAlgorithms": "curve25519-sha256",
            "LogLevel": "ERROR",
            "StrictHostKeyChecking": "no",
            "UserKnownHostsFile": "/dev/null",
        }
        return [
            *("ssh", "-F", "/dev/null", "-i", f"{FOLDER}/key", "-p", str(self.port)),
            *(f"-o{name}={value}" for name, value in settings.items()),
            *options,
            f"{user}@127.0.0.1",
        ]

    def call(self, user, script, input=""):
        return subprocess.run(
            [*self.ssh(user), script],
            input=input,
            env={"PATH": os.defpath},
            capture_output=True,
            encoding=None if isinstance(input, bytes) else "utf-8",
            timeout=4 * PATIENCE,
        )

    def run(self, user, script, input=""):
        """The output of a script that must succeed."""
        result = self.call(user, "set -e\n" + script, input)
        assert result.returncode == 0, f"{script}: {result.stdout}{result.stderr}"
        return result.stdout

    def log_out(self, user):
        subprocess.run(self.ssh(user, "-O", "exit"), capture_output=True)

    def reboot(self):
        look = "cat /proc/sys/kernel/random/boot_id"
        old = self.run("root", look)
        self.call("root", "systemctl reboot")

        def is_back():
            # A connection that the old machine did not close would never answer.
            for user in ("alice", "bob", "root"):
                self.log_out(user)
            fresh = [*self.ssh("root", "-S", "none", "-oServerAliveInterval=5"), look]
            result = subprocess.run(fresh, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            return result.returncode == 0 and result.stdout != old

        until(is_back, "the machine to come back", BOOT_SECONDS)
        self.run("root", "systemctl is-system-running --wait || true")

    def install(self):
        """As "make install" does, with the libraries that it was built against, and the tools."""
        with tempfile.TemporaryDirectory() as root:
            make = ["make", "-s", "-C", BUILD, "install", f"DESTDIR={root}", "prefix=/usr/local"]
            subprocess.run(make, check=True, stdout=subprocess.DEVNULL)
            for tool in ("rules/probe", "vm/request"):
                shutil.copy(f"{BUILD}/tests/{tool}", f"{root}/usr/local/bin")
            programs = glob.glob(f"{root}/usr/local/bin/*") + glob.glob(f"{root}/*/*/libexec/*/*")
            needs = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
            os.makedirs(f"{root}/opt/abx")
            for library in set(re.findall(r"=> (/\S+)", needs)):
                if not re.search(r"/lib[cm]\.so", library):
                    shutil.copy(library, f"{root}/opt/abx")
            pack = ["tar", "-c", "--owner=0", "--group=0", "--mode=go=rX", "-C", root, "usr", "opt"]
            self.run("root", "tar -x -C /", subprocess.check_output(pack))
        self.run("root", SET_UP)

    def close(self):
        signal.setitimer(signal.ITIMER_REAL, 0)
        for user in ("alice", "bob", "root"):
            self.log_out(user)
        if self.qemu:
            self.qemu.kill()
            self.qemu.wait()
        shutil.rmtree(self.folder)


@contextlib.contextmanager
def started(kernel, *machine):
    """`machine` is further options for qemu."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    guest = Guest(tempfile.mkdtemp(prefix="abx-vm-"), port)
    try:
        guest.boot(kernel, *machine)
        guest.install()
        yield guest
    finally:
        guest.close()


class GuestCase(unittest.TestCase):
    """All tests share one guest. A class's sessions last until its last test is over."""

    maxDiff = None
    guest = None
    user = "alice"

    @classmethod
    def setUpClass(cls):
        cls.sh("mkdir -p ~/project; cd ~/project; cp /usr/local/bin/probe .; cp probe git")
        cls.addClassCleanup(cls.clean_up)

    @classmethod
    def clean_up(cls):
        # One by one: on a busy host, several podmans at once run past the server's time limit.
        for session in json.loads(cls.abx("list", "--json")):
            cls.abx("stop", session["name"])
        cls.abx("server", "stop")
        reports = cls.as_root("find /reports -type f -exec cat {} \\; -delete")
        assert not reports, reports

    @classmethod
    def sh(cls, script, input=""):
        return cls.guest.run(cls.user, "cd project 2>/dev/null || true\n" + script, input)

    @classmethod
    def as_root(cls, script):
        return cls.guest.run("root", script)

    @classmethod
    def call(cls, *args):
        return cls.guest.call(cls.user, "cd project && " + shlex.join(["abx-tui", *args]))

    @classmethod
    def abx(cls, *args):
        return cls.sh(shlex.join(["abx-tui", *args]))

    @classmethod
    def sandbox(cls, name, *options):
        """Starts a shell in a sandbox, with no network unless the options give it one."""
        network = () if "--network" in options else ("--network", "off")
        cls.abx("shell", "--detach", "--name", name, *network, *options)

    @classmethod
    def inside(cls, name, script):
        return cls.sh(f"abx-tui exec {name} -- sh -s", script)

    @classmethod
    def session(cls, name):
        return next(s for s in json.loads(cls.abx("list", "--json")) if s["name"] == name)

    def terminal(self, command):
        """Runs it in a window of tmux, which the next three work on."""
        self.addCleanup(self.sh, "tmux kill-server")
        self.sh(f"LANG=C.UTF-8 tmux new -d -x 120 -y 30 {shlex.quote(command + '; sh')}")

    def expect(self, *texts):
        def screen():
            return self.sh("tmux capture-pane -p")

        for text in texts:
            until(lambda: text in screen(), lambda: f"{text} on:\n{screen()}")

    def keys(self, *names):
        self.sh(shlex.join(["tmux", "send-keys", *names]))

    def type(self, line):
        self.sh('tmux send-keys -l "$(cat)"; tmux send-keys Enter', line)
