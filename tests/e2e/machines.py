"""Other machines: network namespaces with a real sshd, on veth pairs to that of the test."""

import getpass
import os
import shlex
import subprocess

from harness import PATIENCE, PROGRAM, SYSTEM_PATH, Case, find, has_only_loopback, require, until


def run(*command):
    result = subprocess.run(command, env={"PATH": SYSTEM_PATH}, capture_output=True, text=True)
    assert result.returncode == 0, f"{command}: {result.stderr}"
    return result.stdout


class Machine(Case):
    """Its helpers, such as abx, host and sessions, work on that machine, without ssh."""

    def __init__(self, case, name, password=None):
        super().__init__()
        self.name, self.case = name, case
        self.setUp()
        number = len(case.machines) + 1
        self.address, self.wire = f"192.0.2.{4 * number + 2}", f"wire{number}"
        # Only the login's own search finds the program.
        self.env["PATH"] = self.env["PATH"].split(":", 1)[1]
        self.program = f"{self.folder('home/.local/bin')}/abx-tui"
        os.symlink(PROGRAM, self.program)
        self.login()
        self.sshd = self.start_sshd(password)
        case.addCleanup(self.shut_down)
        ours = os.readlink("/proc/self/ns/net")
        until(lambda: os.readlink(f"/proc/{self.sshd.pid}/ns/net") != ours, "a namespace")
        pair = ("type", "veth", "peer", "name", "eth0", "netns", str(self.sshd.pid))
        run("ip", "link", "add", self.wire, *pair)
        run("ip", "address", "add", f"192.0.2.{4 * number + 1}/30", "dev", self.wire)
        run("ip", "link", "set", self.wire, "up")
        self.there("ip", "address", "add", f"{self.address}/30", "dev", "eth0")
        self.there("ip", "link", "set", "lo", "up")
        self.restore()
        until(lambda: "listening" in self.log(), self.log)

    def start_sshd(self, password):
        keys = self.case.keys
        settings = self.write(
            f"{self.root}/sshd_config",
            f"AddressFamily inet\nHostKey {keys}/host\nPidFile none\nStrictModes no\nUseDNS no\n"
            f"AuthorizedKeysFile {keys}/user.pub\nPermitUserRC no\nPermitRootLogin yes\n"
            f"PasswordAuthentication {'yes' if password else 'no'}\n"
            f"SetEnv HOME={self.home}\nForceCommand exec sh {self.root}/login\n",
        )
        sshd = (find("sshd"), "-D", "-E", f"{self.root}/sshd.log", "-f", settings)
        if password:
            # Only this sshd sees the made-up file.
            hashed = run("openssl", "passwd", "-6", password).strip()
            shadow = self.write(f"{self.root}/shadow", f"root:{hashed}:20000:0:99999:7:::\n")
            cover = f'{find("mount")} --bind {shadow} /etc/shadow && exec "$@"'
            sshd = ("--mount", "/bin/sh", "-c", cover, "sh", *sshd)
        return subprocess.Popen([find("unshare"), "--net", *sshd], env={})

    def login(self, first="", shell="sh", **variables):
        """Sets what a login does first, the shell that reads ssh's command, and more variables."""
        self.env.update(variables)
        words = " ".join(shlex.quote(f"{name}={value}") for name, value in self.env.items())
        start = f'exec env -i {words} {shell} -c "$SSH_ORIGINAL_COMMAND"'
        self.write(f"{self.root}/login", f"cd {self.home}\n{first}\n{start}\n")

    def log(self):
        return self.read(f"{self.root}/sshd.log")

    def entering(self, *command):
        return [find("nsenter"), f"--net=/proc/{self.sshd.pid}/ns/net", *command]

    def there(self, *command):
        return run(*self.entering(*command))

    def call(self, *args, input="", env=None, cwd=None):
        return subprocess.run(
            self.entering(PROGRAM, *args),
            input=input,
            env={**self.env, **(env or {})},
            cwd=cwd or self.project,
            capture_output=True,
            encoding=None if isinstance(input, bytes) else "utf-8",
            timeout=4 * PATIENCE,
        )

    def cut(self):
        """Packets vanish, and neither side is told."""
        self.there("ip", "link", "set", "eth0", "down")

    def restore(self):
        self.there("ip", "link", "set", "eth0", "up")
        until(lambda: "state UP" in run("ip", "link", "show", self.wire), "the carrier")
        run("ip", "neighbour", "flush", "dev", self.wire)

    def shut_down(self):
        try:
            self.clean_up()
        finally:
            # A login whose link was cut would wait for a long time.
            with open(f"/proc/{self.sshd.pid}/task/{self.sshd.pid}/children") as logins:
                subprocess.run(["sh", "-c", f"kill {logins.read()}"], capture_output=True)
            run("ip", "link", "delete", self.wire)
            self.sshd.terminate()
            self.sshd.wait()


class MachineCase(Case):
    """`self.machine(NAME)` makes a machine that "ssh NAME" reaches. No real ~/.ssh takes part."""

    def setUp(self):
        tools = ("ssh", "sshd", "ip", "unshare", "nsenter", "openssl")
        require(all(map(find, tools)), f"this needs {', '.join(tools)}")
        if os.geteuid() != 0:
            self.skipTest("network namespaces need root")
        require(has_only_loopback(), "the test has no network namespace of its own")
        require(os.path.isdir("/run/sshd"), "sshd needs the folder /run/sshd")
        super().setUp()
        self.machines, self.keys = [], self.folder("keys")
        for name in "host", "user":
            run("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", f"{self.keys}/{name}")
        self.write(f"{self.keys}/known", "* " + self.read(f"{self.keys}/host.pub"))
        self.ssh_config()
        self.ssh_options()
        self.env["PATH"] = f"{self.root}/bin:{self.env['PATH']}"

    def ssh_options(self, options=""):
        """They win over those of abx-tui. ssh finds ~/.ssh by the password file, not by HOME."""
        wrapper = f'#!/bin/sh\nexec {find("ssh")} -F {self.keys}/config {options} "$@"\n'
        self.write(f"{self.root}/bin/ssh", wrapper, 0o755)

    def share_connection(self, name, first=""):
        """Opens a connection that later ones share, as a user's own "ssh NAME" would."""
        self.ssh_config(f"ControlMaster auto\nControlPath {self.root}/shared\n{first}")
        login = (f"{self.root}/bin/ssh", "-oPubkeyAuthentication=yes", "-N", name)
        master = subprocess.Popen(login, env=self.env, stderr=subprocess.DEVNULL)
        self.addCleanup(master.wait)
        self.addCleanup(master.kill)
        until(lambda: os.path.exists(f"{self.root}/shared"), "the shared connection")
        return master

    def ssh_config(self, first=""):
        """What comes `first` wins."""
        hosts = "".join(f"Host {m.name}\nHostName {m.address}\n" for m in self.machines)
        self.write(
            f"{self.keys}/config",
            f"{first}\n{hosts}Host *\nUser {getpass.getuser()}\nIdentityFile {self.keys}/user\n"
            f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {self.keys}/known\n"
            "GlobalKnownHostsFile /dev/null\nKexAlgorithms curve25519-sha256\nUpdateHostKeys no\n",
        )

    def machine(self, name, password=None):
        self.machines.append(Machine(self, name, password))
        self.ssh_config()
        return self.machines[-1]
