"""abx-tui --host, against real sshd in other network namespaces."""

import glob
import json
import os
import random
import signal
import socket

from harness import PATIENCE, find, main, require, until
from machines import MachineCase, run
from terminals import Tmux

RUN = ("run", "project", "--sandbox", "off")
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 300


class Hosts(MachineCase):
    def setUp(self):
        super().setUp()
        self.box = self.machine("box")

    def far(self, *args, **options):
        return self.abx("--host", "box", *args, **options)

    def tearDown(self):
        self.assertFalse(os.path.exists(f"{self.state}/sessions"), "a session ran here")


class Commands(Hosts):
    def test_each_host_has_its_own_sessions(self):
        other = self.machine("other")
        self.refused(1, "no server is running", "--host", "box", "server", "status")
        self.assertEqual(self.far(*RUN, "--detach", "--name", "a", "--", "sh"), "a\n")
        other.host("b")
        self.assertEqual(
            [s["dir"] for s in json.loads(self.far("list", "--json"))], [self.box.project]
        )
        self.assertEqual(
            [s["name"] for s in json.loads(self.abx("list", "--json", "--host=other"))], ["b"]
        )
        self.far("send", "a", "-", "--key", "Enter", input="echo $((6 * 7)); exit 3")
        self.far("wait", "a", "--exit")
        self.assertIn("42\n", self.far("capture", "a"))
        before = self.box.server_pid()
        self.far("server", "restart")
        self.assertNotEqual(self.box.server_pid(), before)
        self.far("stop", "a")
        self.refused(1, "no session", "--host", "box", "capture", "a")
        self.refused(2, "unknown option --jsno", "--host", "box", "list", "--jsno")
        self.refused(2, "not a command or an agent", "--host", "box", "lsit")

    def test_a_session_can_be_named_as_in_the_cockpit(self):
        self.box.recorder("a")
        self.box.host("b")
        self.abx("send", "box:a", "c:d")
        self.box.expect_input("a", b"c:d")
        self.assertIn("ready", self.far("capture", "box:a"))
        self.refused(1, "no session is named a", "capture", "local:a")
        self.refused(2, "not on both box and local", "stop", "box:a", "b")
        self.abx("stop", "box:a", "box:b")
        self.assertEqual(self.box.sessions(), {})

    def test_streams_arguments_and_the_exit_code_pass_unchanged(self):
        data = random.Random(9).randbytes(5 << 20)
        odd = ["", "a b", "it's", '"$HOME"', "`id`\n;*\\", "--host", "é!"]
        script = 'cat; printf "[%s]" "$@" >&2; exit 7'
        result = self.call("--host", "box", *RUN, "--", "sh", "-c", script, "sh", *odd, input=data)
        self.assertEqual((result.returncode, result.stdout == data), (7, True), result.stderr)
        self.assertTrue(result.stderr.decode().endswith("".join(f"[{word}]" for word in odd)))

    def test_a_command_that_reads_no_input_leaves_it(self):
        with open(self.write("names", "one\ntwo\n")) as names:
            self.spawn("--host", "box", "list", stdin=names).communicate(timeout=PATIENCE)
            self.assertEqual(names.read(), "one\ntwo\n")

    def test_signals_arrive_and_a_reader_that_goes_ends_the_command(self):
        script = "trap 'echo caught; exit 5' INT; echo ready; while sleep 0.1; do :; done"
        with self.spawn("--host", "box", *RUN, "--", "sh", "-c", script) as command:
            self.assertEqual(command.stdout.readline(), b"ready\n")
            command.send_signal(signal.SIGINT)
            self.assertEqual((command.stdout.read(), command.wait()), (b"caught\n", 5))
        with self.spawn("--host", "box", *RUN, "--", "yes") as command:
            command.stdout.readline()
            command.stdout.close()
            self.assertEqual(command.wait(PATIENCE), 128 + signal.SIGPIPE)

    def test_control_c_goes_to_the_command_and_not_to_ssh(self):
        self.write("job", "trap 'echo caught; exit' INT; echo ready; while sleep 0.1; do :; done")
        line = f"abx-tui --host box {' '.join(RUN)} -- sh {self.project}/job </dev/null"
        tmux = Tmux(self, line)
        tmux.expect("\nready")
        tmux.keys("C-c")
        tmux.expect("caught")

    def test_keys_and_variables_are_those_of_that_machine(self):
        self.box.login(ANTHROPIC_API_KEY="made-up-there")
        mine = {"ANTHROPIC_API_KEY": "made-up-here", "OTHER": "made-up-here"}
        variables = self.far(*RUN, "--", "env", env=mine)
        self.assertIn("made-up-there", variables)
        self.assertNotIn("made-up-here", variables)

    def test_a_file_and_the_clipboard_are_read_here(self):
        self.box.recorder("r")
        self.write("shot.png", PNG)
        copied = self.write("copied.png", PNG + b"copied")
        self.write(f"{self.root}/bin/wl-paste", f"#!/bin/sh\nexec cat {copied}\n", 0o755)
        images = ("--image", "shot.png", " ", "--clipboard-image", "--key", "Enter")
        self.far("send", "r", *images, env={"WAYLAND_DISPLAY": "mock"})
        until(lambda: self.box.read("r").endswith("\r"), "the paths")
        paths = self.box.read("r").split()
        for path in paths:
            self.addCleanup(os.remove, path)
        self.assertEqual([self.read(path, binary=True) for path in paths], [PNG, PNG + b"copied"])

    def test_learning_ends_with_its_list_after_the_cockpit(self):
        require(find("podman") and find("busybox"), "podman or busybox is not installed")
        tmux = Tmux(self, "abx-tui --host box network learn shell project; echo status $?")
        tmux.expect("/workspace/project")
        tmux.type("exit 4")
        tmux.expect("shell reached no host", "status 4")

    def test_questions_are_asked_here(self):
        self.box.write(".abx.yaml", "sandbox: off\n")
        tmux = Tmux(self, "abx-tui --host box run project --detach --name asked -- sh")
        tmux.expect(".abx.yaml", "[box] [yes/no]")
        tmux.type("y")
        until(lambda: "asked" in self.box.sessions(), tmux.screen)
        tmux.type("abx-tui --host box secret set TOKEN")
        tmux.expect("[box] Value of TOKEN")
        tmux.type("made-up")
        until(lambda: "TOKEN" in self.box.abx("secret", "list"), tmux.screen)
        self.assertNotIn("made-up", tmux.screen())

    def test_a_launch_opens_the_cockpit_here_and_returns_to_the_shell(self):
        tmux = Tmux(self, f"abx-tui --host box {' '.join(RUN)} --name far -- sh; echo status $?")
        until(lambda: "far" in self.box.sessions(), tmux.screen)
        tmux.expect("UNSANDBOXED")
        tmux.type("echo at $PWD; exit")
        tmux.expect("status 0", f"at {self.box.project}")
        self.assertEqual(self.box.sessions(), {})

    def test_it_still_returns_after_the_server_there_was_replaced(self):
        tmux = Tmux(self, f"abx-tui --host box {' '.join(RUN)} --name far -- sh; echo status $?")
        tmux.expect("UNSANDBOXED")
        until(lambda: self.box.sessions()["far"]["state"] != "starting", tmux.screen)
        self.box.abx("server", "restart")
        tmux.expect("connected again")
        tmux.type("echo $((6 * 7)); exit")
        tmux.expect("status 0", "42")
        self.assertEqual(self.box.sessions(), {})

    def test_a_cut_link_ends_a_command_with_the_reason(self):
        self.box.host("a")
        self.ssh_options("-oServerAliveInterval=2 -oServerAliveCountMax=3")
        with self.spawn(
            "--host", "box", *RUN, "--", "sh", "-c", "echo ready; exec cat", stdin=-1
        ) as command:
            command.stdout.readline()
            self.box.cut()
            self.assertEqual(command.wait(PATIENCE), 1)
            self.assertIn(b"the link to box was lost", command.stderr.read())
        self.box.restore()
        self.ssh_options()
        self.assertIn("idle", self.far("list").replace("working", "idle"))


class Logins(Hosts):
    def test_any_shell_and_a_talkative_login_will_do(self):
        odd = f"{self.box.folder('home/my $tools')}/abx \"1\""
        os.symlink(os.path.realpath(self.box.program), odd)
        self.settings("hosts:\n  box:\n  odd: {ssh: box, program: '~/my $tools/abx \"1\"'}\n")
        for shell in filter(find, ("sh", "bash", "zsh", "fish", "tcsh")):
            self.box.login(r"printf 'Welcome\n\033[2J\0\0\0\1'; echo noise >&2", shell)
            for host in "box", "ODD":
                result = self.call("--host", host, "list", "--json")
                self.assertEqual((json.loads(result.stdout), result.stderr), ([], ""), shell)

    def test_a_jump_host_and_a_shared_connection_are_used(self):
        self.box.host("found")
        self.ssh_config("Host inner\nHostName 127.0.0.1\nProxyJump box")
        self.assertIn("found", self.abx("--host", "inner", "list"))
        self.assertEqual(self.box.log().count("Accepted"), 2)
        self.ssh_config(f"ControlMaster auto\nControlPath {self.root}/shared\nControlPersist 60")
        self.addCleanup(run, f"{self.root}/bin/ssh", "-O", "exit", "box")
        for _ in range(2):
            self.assertIn("found", self.far("list"))
        self.assertEqual(self.box.log().count("Accepted"), 3)

    def test_each_failure_is_explained(self):
        def explained(message, host="box"):
            self.refused(1, message, "--host", host, "list")

        self.ssh_config(f"UserKnownHostsFile {self.keys}/none")
        explained('the host key of box is not known; run "ssh box"')
        self.write(f"{self.keys}/wrong", "* " + self.read(f"{self.keys}/user.pub"))
        self.ssh_config(f"UserKnownHostsFile {self.keys}/wrong")
        explained("the host key of box has changed")
        self.ssh_config("PubkeyAuthentication no")
        explained("box refused the login")
        self.ssh_config("Port 23")
        explained("cannot reach box: ssh: connect to host")
        self.ssh_config()
        self.settings("hosts: {box: {program: /nowhere/abx-tui}}")
        explained("abx-tui is not installed on box: it is not at /nowhere/abx-tui")
        old = "echo 'abx-tui: give one of status\nUsage: abx-tui server status' >&2; exit 2"
        self.settings(f"hosts: {{box: {{program: {self.write('old', old, 0o755)}}}}}")
        explained("the abx-tui on box is too old")

    def test_ssh_may_ask_on_a_terminal(self):
        self.box.host("found")
        self.ssh_config(f"UserKnownHostsFile {self.keys}/none")
        tmux = Tmux(self, "abx-tui --host box list")
        tmux.expect("continue connecting")
        tmux.type("yes")
        tmux.expect("found")

    def test_a_password_is_asked_at_the_command_line_and_never_in_the_cockpit(self):
        locked = self.machine("locked", password="made-up")
        locked.host("found")
        self.ssh_config("PubkeyAuthentication no")
        self.refused(1, "locked refused the login", "--host", "locked", "list")
        tmux = Tmux(self, "abx-tui --host locked list")
        tmux.expect("password:")
        tmux.keys("C-c")
        until(lambda: tmux.screen().count("outer$") == 2, tmux.screen)
        tmux.type("clear; stty -a | grep -o ' .\\?echo '; abx-tui --host locked")
        tmux.expect(" echo\n", "password:")
        tmux.type("wrong")
        until(lambda: tmux.screen().count("password:") == 2, tmux.screen)
        tmux.type("made-up")
        tmux.expect(" locked:found ")
        locked.abx("server", "restart")
        self.assertNotIn("password:", tmux.expect("login refused", "STALE"))

    def test_hosts_are_checked_and_are_the_users_alone(self):
        for name in "-oProxyCommand=id", "me@-x", "a;b", "$(id)", "a b", "":
            self.refused(2, "is not a host", "--host", name, "list")
        for text, message in [
            ("hosts: [local]", "stands for this machine"),
            ("hosts: [box, Box]", "config.yaml:1: the host Box is given twice"),
            ("hosts:\n  box: -v", 'config.yaml:2: "-v" is not a host'),
            ("hosts: {box: {programme: /x}}", "program"),
            ("hosts: [{name: box}]", "name comes first"),
            ("hosts: {box: {folders: {src: /src}}}", '"folders" takes'),
            (f"hosts: [{', '.join(f'h{n}' for n in range(33))}]", "more than 32 hosts"),
        ]:
            self.settings(text)
            self.assertIn(message, self.call("--host", "box", "list").stderr)
        self.settings("\ufeffhosts:\r\n  - one \r\n  - two: ' box '\r\n")
        self.assertEqual(self.abx("completion", "hosts"), "one\ntwo\n")
        self.assertEqual(json.loads(self.abx("--host", "two", "list", "--json")), [])
        self.write(".abx.yaml", "hosts: [box]\n")
        self.refused(1, "hosts", "check")


class Policy(Hosts):
    def policy(self, text):
        self.write(f"{self.root}/abx/config/policy.yaml", text)

    def test_the_policy_here_holds_there_and_outlasts_the_link(self):
        self.policy("agents: {sandbox: preferred, deny: [shell]}\n")
        self.refused(
            1, "policy.yaml:1 does not let shell start", "--host", "box", "shell", "project"
        )
        self.policy("agents: {deny: [codex]}\n")
        self.far(*RUN, "--detach", "--name", "a", "--", "sh")
        self.box.refused(1, "does not let codex start", "exec", "a", "--", "codex")
        self.policy("agents: [")
        self.refused(1, "nothing starts while a policy cannot be read", "--host", "box", "list")

    def test_a_required_sandbox_is_found_on_a_host(self):
        require(find("podman") and find("busybox"), "podman or busybox is not installed")
        bare, kept = self.machine("bare"), self.machine("kept")
        self.write(f"{self.root}/bin/podman", "#!/bin/sh\necho out of order >&2; exit 125", 0o755)
        bare.login(PATH=f"{self.root}/bin:{bare.env['PATH']}")
        self.write(".abx.yaml", "policy: {agents: {sandbox: required}, block: ['wget:']}\n")
        self.box.write(f"{self.box.folder('home/work')}/mark", "on box\n")
        launch = ("run", "--network-off", "--", "sh", "-c", "cat mark; wget")
        self.settings("hosts: {kept: {place: off}, bare: }")
        self.refused(1, "\nbare: ", *launch)
        self.settings("hosts: {kept: {place: off}, bare: , box: {folders: {~/project: ~/work}}}")
        result = self.call(*launch)
        self.assertEqual(result.stdout, "on box\n", result.stderr)
        self.assertIn("So it starts on box, in that machine's own ~/work", result.stderr)
        self.assertIn("wget: Operation not permitted", result.stderr)
        self.assertNotIn("Accepted", kept.log())

        tmux = Tmux(self, "abx-tui", 140, 30)
        tmux.expect("box", "bare")
        until(lambda: self.box.call("server", "status").stdout.count("cockpits  1"), "the link")
        tmux.prefix("c")
        tmux.expect("New session")
        tmux.keys("Enter")
        tmux.expect("it on box, which does")
        tmux.keys("Enter")
        tmux.expect("/workspace/work")
        tmux.type("wget")
        tmux.expect("wget: Operation not permitted")


def fetch(port):
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=1) as connection:
            connection.sendall(b"GET /page HTTP/1.0\r\n\r\n")
            return connection.makefile().read()
    except OSError:
        return ""


def listeners():
    return sorted(line.split()[3] for line in run("ss", "-Hltn").splitlines())


class Forwards(Hosts):
    def serve(self, *options):
        require(find("podman") and find("busybox"), "podman or busybox is not installed")
        self.box.write("page", "from the sandbox")
        serve = ("sh", "-c", "httpd -p 3001; httpd -p 3002; httpd -f -p 3000")
        launch = ("run", "project", "--detach", "--name", "web", *options, "--", *serve)
        return self.call("--host", "box", *launch)

    def test_only_the_ports_that_were_asked_for_open_here(self):
        self.ssh_config("LocalForward 127.0.0.1:5000 127.0.0.1:5000")
        result = self.serve("--forward", "4000:3000")
        self.assertIn("127.0.0.1:4000 -> 3000", result.stderr)
        until(lambda: "from the sandbox" in fetch(4000), "the page")
        self.box.abx("network", "forward", "web", "3002")
        self.refused(
            1, "4000 of this machine is taken", "network", "forward", "box:web", "4000:3001"
        )
        self.assertEqual(self.far("network", "forward", "web", "3001"), "127.0.0.1:3001 -> 3001\n")
        until(lambda: "from the sandbox" in fetch(3001), "the page")
        self.assertEqual(listeners(), ["127.0.0.1:3001", "127.0.0.1:4000"])
        self.far("network", "unforward", "web", "3001")
        until(lambda: listeners() == ["127.0.0.1:4000"], "the port to close")

        logins = self.box.log().count("Accepted")
        self.box.abx("server", "restart")
        until(lambda: self.box.log().count("Accepted") > logins, "another login")
        until(lambda: "from the sandbox" in fetch(4000), "the port to come back")
        self.box.abx("stop", "web")
        until(lambda: listeners() == [], "the port to close")
        until(lambda: not glob.glob(f"{self.root}/abx/run/tunnel-*"), "its files to go")

    def test_a_shared_connection_carries_a_port_where_a_login_takes_a_password(self):
        self.serve()
        master = self.share_connection("box", "PubkeyAuthentication no")
        self.abx("network", "forward", "box:web", "3000")
        until(lambda: "from the sandbox" in fetch(3000), "the page")
        master.terminate()
        master.wait()
        until(lambda: "preauth" in self.box.log(), "a refused login")
        self.share_connection("box", "PubkeyAuthentication no")
        until(lambda: "from the sandbox" in fetch(3000), "the port to come back")
        self.assertEqual(self.box.log().count("preauth"), 1)
        self.box.abx("stop", "web")
        until(lambda: listeners() == [], "the port to close")


if __name__ == "__main__":
    main()
