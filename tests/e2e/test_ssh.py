"""Two sandboxes in a cockpit over a real ssh connection, which is then cut."""

import getpass
import grp
import json
import os
import shlex
import signal
import socket
import subprocess

from harness import SandboxCase, find, main, require, until
from terminals import Tmux


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def ptys_have_their_group():
    ends = os.openpty()
    group = os.fstat(ends[1]).st_gid
    for end in ends:
        os.close(end)
    return group == grp.getgrnam("tty").gr_gid


class Ssh(SandboxCase):
    def start_sshd(self):
        """Returns the command that logs in. Nothing of the user's own ssh set-up takes part."""
        require(find("sshd") and find("ssh"), "OpenSSH is not installed")
        require(os.geteuid() != 0 or os.path.isdir("/run/sshd"), "sshd needs the folder /run/sshd")
        if os.geteuid() != 0 and not ptys_have_their_group():
            self.skipTest("/dev/pts gives no pty to the group tty, and only root's sshd can")
        keys = self.folder("keys")
        for name in "host", "user":
            subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", f"{keys}/{name}"])
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        variables = " ".join(shlex.quote(f"{name}={value}") for name, value in self.env.items())
        login = self.write(
            f"{keys}/login", f'cd; exec env -i TERM="$TERM" {variables} abx-tui "$@"'
        )
        settings = self.write(
            f"{keys}/sshd_config",
            f"ListenAddress 127.0.0.1:{port}\nHostKey {keys}/host\nPidFile none\nStrictModes no\n"
            f"AuthorizedKeysFile {keys}/user.pub\nPasswordAuthentication no\nPermitUserRC no\n"
            f"SetEnv HOME={self.project}\nForceCommand sh {login} $SSH_ORIGINAL_COMMAND\n",
        )
        sshd = subprocess.Popen([find("sshd"), "-D", "-E", f"{keys}/log", "-f", settings], env={})
        self.addCleanup(sshd.wait)
        self.addCleanup(sshd.terminate)
        until(lambda: is_listening(port), "sshd")
        client = self.write(
            f"{keys}/ssh_config",
            f"HostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nLogLevel ERROR\n"
            f"IdentityFile {keys}/user\nIdentitiesOnly yes\nBatchMode yes\n"
            f"StrictHostKeyChecking no\nUserKnownHostsFile {keys}/known\n",
        )
        return f"ssh -t -F {client} there"

    def cockpits(self):
        return json.loads(self.abx("server", "status", "--json"))["cockpits"]

    def test_everything_is_as_it_was_after_the_connection_is_killed(self):
        ssh = self.start_sshd()
        # The server starts inside the login that is killed.
        tmux = Tmux(self, f"{ssh} shell . --network-off --name left", 140, 30)
        tmux.expect("/workspace/project")
        tmux.type("mark=first; echo left is $mark")
        tmux.prefix("%")
        tmux.expect("New session")
        tmux.keys(*["Tab"] * 4, *"right", "Enter")
        until(lambda: tmux.screen().count("/workspace/project") >= 3, "the second prompt")
        tmux.type("until [ -e go ]; do sleep 0.1; done; seq 6000 >&2; touch gone")
        tmux.prefix("o")
        tmux.expect("left is first", "touch gone")
        before = self.lasting()
        self.assertEqual([s["protections"]["network"] for s in before.values()], ["off", "proxy"])

        os.kill(tmux.child(), signal.SIGKILL)
        until(lambda: self.cockpits() == 0, "the cockpit to end")
        tmux.close()
        self.write("go", "")
        until(lambda: os.path.exists(f"{self.project}/gone"), "the work to go on")

        tmux = Tmux(self, f"{ssh} attach", 140, 30)
        self.assertLess(tmux.locate("left is first")[0], tmux.locate("6000")[0])
        tmux.type("echo still $mark")
        tmux.expect("still first")
        self.assertEqual(self.lasting(), before)


if __name__ == "__main__":
    main()
