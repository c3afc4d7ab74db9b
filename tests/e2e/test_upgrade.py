"""Another release is installed while sessions run, and its parts meet those of this one."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys

import first_init
import frames
from harness import PATIENCE, PROGRAM, Case, is_alive, main, until
from terminals import Tmux
from test_network import NetworkCase

NEXT = "99.1.0"
LAUNCH = ("run", "--sandbox", "off", "--detach", "--name")
RESTART = 'run "abx-tui server restart"'


class UpgradeCase(Case):
    """This release is installed in `self.prefix`, and commands run from there."""

    def setUp(self):
        super().setUp()
        lines = subprocess.check_output([PROGRAM, "version", "-v"], env=self.env, text=True)
        self.parts = dict(line.split(" ", 1) for line in lines.splitlines())
        self.version = self.parts["abx-tui"]
        self.prefix = self.install("prefix")
        self.env["PATH"] = self.env["PATH"].replace(os.path.dirname(PROGRAM), f"{self.prefix}/bin")

    def put(self, path, content):
        """As install(1) does it."""
        if os.path.exists(path):
            os.unlink(path)
        self.write(path, content, 0o755)

    def install(self, folder, version=None, protocol=0, oldest=0):
        """The same program, but for its record of what it is: backend/proto/version.h."""
        prefix = f"{self.root}/{folder}"
        program = self.read(PROGRAM, binary=True)
        ours = self.version.encode().ljust(32, b"\0") + bytes([int(self.parts["protocol"])])
        self.assertEqual(program.count(ours), 1)
        at = program.index(ours)
        record = (version or self.version).encode().ljust(32, b"\0")
        record += bytes([protocol or program[at + 32], oldest or program[at + 33]])
        self.put(f"{prefix}/bin/abx-tui", program[:at] + record + program[at + len(record) :])
        for name in "abx-init", "abx-egress", "abx-protect":
            content = self.read(f"{os.path.dirname(self.parts['init'])}/{name}", binary=True)
            self.put(f"{prefix}/libexec/abx-tui/{name}", content)
        if not os.path.exists(f"{prefix}/share"):
            os.symlink(self.parts["data"], self.folder(f"{prefix}/share") + "/abx-tui")
        return prefix

    @property
    def program(self):
        return f"{self.prefix}/bin/abx-tui"

    def stand_in(self, version, ring=None):
        folder = os.path.dirname(os.path.abspath(first_init.__file__))
        self.put(
            f"{self.prefix}/libexec/abx-tui/abx-init",
            f"#!{sys.executable} -B\nimport sys\nsys.path.insert(0, {folder!r})\n"
            f"import first_init\nfirst_init.main({version}, {ring!r})\n",
        )

    def server(self):
        return json.loads(self.abx("server", "status", "--json"))

    def crash(self):
        pid = self.server_pid()
        os.kill(pid, signal.SIGKILL)
        until(lambda: not is_alive(pid), "the server to die")

    def greeted(self):
        """The answer of the server that runs, with no command that would start one."""
        try:
            with (peer := frames.connect(f"{self.root}/abx/run/server.sock", PATIENCE)).socket:
                return peer.ask("hello", protocol=1)
        except (OSError, EOFError):
            return {}

    def background(self, *args, **options):
        process = self.spawn(*args, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def clients(self):
        """How many are connected to the server. It does not ask, since none may run yet."""
        return max(0, self.read("/proc/net/unix").count(f"{self.root}/abx/run/server.sock") - 1)


class Install(UpgradeCase):
    def counter(self):
        """A session that would print any signal, and that counts the lines that it is sent."""
        traps = 'for s in HUP INT TERM WINCH CONT; do trap "echo got $s" $s; done'
        self.host("one", f"{traps}; stty -echo; while :; do read x; echo line $((n += 1)); done")
        self.type("one", "")
        self.wait_text("one", "line 1")

    def test_no_agent_notices_and_waiting_commands_go_on(self):
        self.counter()
        before = self.lasting()
        waiter = self.background("wait", "one", "--text", "line 2", "--timeout", str(4 * PATIENCE))
        with open(f"{self.project}/events", "w") as log:
            self.background("events", stdout=log)
        until(lambda: self.clients() == 2, "both to connect")
        self.install("prefix", NEXT)
        self.assertEqual(
            [self.server()[key] for key in ("version", "replaced")], [self.version, True]
        )
        self.assertEqual(self.call("server", "restart").stderr, "")
        self.assertEqual([self.server()[key] for key in ("version", "replaced")], [NEXT, False])
        for _ in range(5):
            until(lambda: self.clients() == 2, "both to reconnect")
            self.crash()
        self.assertEqual(self.lasting(), before)
        self.type("one", "")
        self.assertEqual(waiter.wait(PATIENCE), 0, waiter.stderr.read())
        self.assertEqual(
            self.abx("capture", "one", "--history").split("\n")[:3], ["line 1", "line 2", ""]
        )
        until(lambda: self.clients() == 1, "events to reconnect")
        self.host("two", "exit 3")
        until(lambda: "two exited" in self.read("events"), lambda: self.read("events"))

    def cockpit_follows(self, upgrade):
        self.counter()
        tmux = Tmux(self, "abx-tui attach one", cols=160)
        tmux.expect("line 1")
        upgrade()
        self.abx("server", "restart")
        tmux.expect(f"this is version {self.version}, and the server is {NEXT}; quit")
        self.crash()
        self.assertEqual(until(self.greeted, "the cockpit to start a server")["version"], NEXT)
        until(lambda: self.server()["cockpits"], "the cockpit to be back")
        until(lambda: tmux.keys("Enter") or "line 2" in tmux.screen(), tmux.screen)

    def test_a_cockpit_whose_program_was_replaced_starts_the_new_server(self):
        self.cockpit_follows(lambda: self.install("prefix", NEXT))

    def test_so_does_one_whose_program_is_still_there(self):
        self.cockpit_follows(lambda: setattr(self, "prefix", self.install("elsewhere", NEXT)))

    def test_and_one_whose_program_was_deleted(self):
        def move():
            shutil.rmtree(self.prefix)
            self.prefix = self.install("elsewhere", NEXT)

        self.cockpit_follows(move)

    def test_a_command_that_is_typed_later_starts_its_own_release(self):
        self.abx("server", "restart")
        self.abx("server", "stop")
        self.prefix = self.install("elsewhere", NEXT)
        self.abx("list")
        self.assertEqual(self.server()["version"], NEXT)

    def test_an_old_server_launches_and_says_that_it_is_old(self):
        self.host("one")
        self.install("prefix", NEXT, protocol=2)
        result = self.call(*LAUNCH, "two", "--", "cat")
        self.assertEqual((result.returncode, result.stdout), (0, "two\n"))
        advice = f"this is version {NEXT}, and the server is {self.version} (protocols 2 and 1)"
        self.assertEqual(result.stderr.count(f"{advice}; {RESTART}"), 1, result.stderr)
        Tmux(self, "abx-tui attach one", cols=180).expect(advice)

    def test_an_old_server_whose_files_are_gone_explains(self):
        self.host("one")
        shutil.rmtree(self.prefix)
        self.prefix = self.install("elsewhere", NEXT)
        self.refused(1, f"if abx-tui was moved or upgraded, {RESTART}", *LAUNCH, "two", "--", "cat")
        self.abx("server", "restart")
        self.host("two")
        self.assertEqual(list(self.sessions()), ["one", "two"])

    def test_an_old_server_that_cannot_use_the_new_parts_explains(self):
        self.host("one")
        self.install("prefix")
        self.put(f"{self.prefix}/libexec/abx-tui/abx-init", "#!/bin/sh\n")
        self.refused(1, f"since the server started; {RESTART}", *LAUNCH, "two", "--", "cat")

    def test_with_no_protocol_in_common_list_and_stop_work(self):
        for release, remedy in ((NEXT, 9, 9), RESTART), ((), "quit, and start the newer"):
            self.host("one")
            self.host("two")
            self.install("prefix", *release)
            self.refused(1, "only list, stop and server work", "capture", "one")
            self.refused(1, remedy, *LAUNCH, "three", "--", "cat")
            Tmux(self, "abx-tui", cols=200).expect("only list, stop and server work", remedy)
            self.assertIn(remedy, self.call("list").stderr)
            self.abx("stop", "one")
            self.assertEqual((list(self.sessions()), self.server()["sessions"]), (["two"], 1))
            self.abx("server", "restart")
            self.abx("capture", "two")
            self.abx("stop", "--all")

    def test_a_setting_that_the_server_does_not_know_is_reported(self):
        self.host("one")
        with (peer := frames.connect(f"{self.root}/abx/run/server.sock", PATIENCE)).socket:
            peer.ask("hello", protocol=2, version=NEXT)
            spec = peer.ask("inspect", session="one")["spec"]
            spec.update({"name": "two", "moat": "deep", "towers": [], "gate": False})
            self.assertIn("does not know", peer.ask("levitate")["error"])
            reply = peer.ask("launch", spec=spec, env=["PATH=/usr/bin:/bin"])
        self.assertIn("too old to apply moat; run", reply["session"]["warnings"][-1])


class Pipes(UpgradeCase):
    def piped(self, script, *launch):
        launch = launch or ("run", "--sandbox", "off", "--name", "piped")
        run = self.background(*launch, "--", "sh", "-c", f"echo up; {script}", stdin=-1, bufsize=0)
        self.assertEqual(run.stdout.readline(), b"up\n")
        return run

    def test_a_run_passes_every_line_and_its_exit_code_through_restarts_and_crashes(self):
        run = self.piped("trap 'exit 9' TERM; while read x; do echo got $x; done")
        self.refused(1, "piped runs on pipes", "server", "stop")
        self.install("prefix", NEXT)
        for number in range(8):
            run.stdin.write(b"%d\n" % number)
            self.crash() if number % 2 else self.abx("server", "restart")
            self.assertEqual(run.stdout.readline(), b"got %d\n" % number)
        run.terminate()
        self.assertEqual(run.wait(PATIENCE), 9)
        self.assertEqual(self.sessions(), {})

    def test_a_stalled_reader_does_not_make_it_deaf_to_the_next_server(self):
        run = self.piped("exec yes")
        self.abx("server", "restart")
        run.terminate()
        self.assertEqual(run.wait(PATIENCE), 128 + signal.SIGTERM)

    def test_an_exit_waits_for_the_command_to_come_back(self):
        os.mkfifo(f"{self.project}/go")
        run = self.piped("cat go; exit 5")
        run.send_signal(signal.SIGSTOP)
        self.crash()
        self.write("go", "last\n")
        self.expect_state("piped", "exited")
        run.send_signal(signal.SIGCONT)
        self.assertEqual((run.stdout.read(), run.wait(PATIENCE)), (b"last\n", 5))

    def test_a_run_whose_command_went_with_the_server_is_stopped(self):
        run = self.piped("echo $$; exec sleep 600")
        pid = int(run.stdout.readline())
        run.send_signal(signal.SIGSTOP)
        self.crash()
        self.assertEqual(list(self.sessions()), ["piped"])
        run.kill()
        until(lambda: not is_alive(pid) and not self.sessions(), "it to be stopped")

    def test_an_exec_holds_up_a_restart_and_ends_with_a_crash(self):
        self.host("one")
        run = self.piped("cat", "exec", "one")
        self.refused(1, "runs on pipes, and would end with the server", "server", "restart")
        self.crash()
        self.assertEqual(run.wait(PATIENCE), 1)
        self.assertIn(b"the server closed the connection", run.stderr.read())
        self.assertEqual(self.abx("exec", "one", "--", "echo", "here"), "here\n")

    def test_so_does_a_run_under_the_first_abx_init(self):
        self.stand_in(1)
        run = self.piped("cat")
        self.refused(1, "runs on pipes, and would end with the server", "server", "restart")
        self.crash()
        self.assertEqual(run.wait(PATIENCE), 1)


class Parts(UpgradeCase):
    def test_an_abx_init_of_the_first_release_or_of_a_later_one(self):
        os.mkfifo(f"{self.project}/go")
        for version in 1, 9:
            self.stand_in(version)
            name = f"v{version}"
            unwatched = f"cat go; seq 501 4000; echo >{name}"
            self.host(name, f"stty -echo; seq 500; {unwatched}; read x; echo $x; exit 7")
            self.wait_text(name, "^500$")
            self.abx("server", "stop")
            self.write("go", "")
            until(lambda: self.read(name), "more output than a pty holds")
            self.wait_text(name, "^4000$")
            self.abx("server", "restart")
            self.type(name, "4001")
            self.assertEqual(self.wait_exit(name), 7)
            expected = [*map(str, range(1, 4002))]
            self.assertEqual(self.abx("capture", name, "--history").split(), expected)

    def ask_init(self, more):
        """Plays the server, with the request of version 1 and then `more`."""
        path = f"{self.root}/init{len(more)}.sock"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(path)
            listener.listen()
            script = f'exec {self.parts["init"]} 3<&0 0</dev/null'
            init = subprocess.Popen(script, shell=True, stdin=listener, env={})
        peer = frames.connect(path, PATIENCE)
        self.addCleanup(init.wait, PATIENCE)
        self.addCleanup(peer.socket.close)
        request = b"\1\0\0\0\1" + b"".join(map(frames.varint, (80, 24, 0o22)))
        request += frames.blob(self.project) + frames.strings(["/bin/sh", "-c", "exit $X"])
        peer.send(first_init.SPAWN, request + frames.strings(["X=6"]) + bytes(4) + more)
        return peer

    def test_abx_init_tells_a_server_of_the_first_release_what_to_do(self):
        self.assertIn(RESTART, self.ask_init(b"").frame()[1].decode())

    def test_abx_init_serves_one_of_version_2_or_later(self):
        for more in b"\2", b"\x09and more":
            peer = self.ask_init(more)
            self.assertEqual((peer.frame()[0], len(peer.fds)), (first_init.STARTED, 2))
            peer.send(200, b"from a later server")
            self.assertEqual(expect_frame(peer, first_init.EXITED), b"\6")
            peer.send(first_init.RELEASE)
            for fd in peer.fds:
                os.close(fd)

    def test_a_guard_of_the_first_release_or_of_a_later_one(self):
        rules, applied, denied = 2, 129, 68
        self.host("one", "exec sh", "-b", "date:")
        guard = take_place(self, "one", "guard.sock")
        self.assertEqual(frames.Reader(expect_frame(guard, rules)).strings(), ["date:"])
        guard.send(applied)
        guard.send(250, b"from a later guard")
        edit = self.background("rules", "one", "--add", "uname:")
        self.assertEqual(frames.Reader(expect_frame(guard, rules)).strings(), ["date:", "uname:"])
        guard.send(denied, frames.blob("date:") + frames.blob("date -u") + b"more")
        guard.send(applied, b"more")
        self.assertEqual(edit.wait(PATIENCE), 0)
        self.assertIn("date -u", self.abx("denials", "one"))


def take_place(case, name, file, before=lambda: None):
    """Listens on one of the session's sockets, and gives the connection of the next server."""
    path = f"{case.state}/sessions/{case.sessions()[name]['id']:08x}/{file}"
    case.abx("server", "stop")
    before()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path + ".new")
        listener.listen()
        listener.settimeout(PATIENCE)
        os.rename(path + ".new", path)
        case.abx("list")
        peer = frames.Peer(listener.accept()[0])
    peer.socket.settimeout(PATIENCE)
    case.addCleanup(peer.socket.close)
    return peer


def expect_frame(peer, wanted):
    while (frame := peer.frame())[0] != wanted:
        continue
    return frame[1]


class Sandboxes(UpgradeCase, NetworkCase):
    def test_a_sandbox_and_its_proxy_go_on_and_the_old_server_starts_new_ones(self):
        self.start("old", "--allow", "a.test", "-b", "date:")
        proxy, container = self.proxy_pid(), self.sessions()["old"]["container"]
        self.type("old", "kept=yes")
        self.install("prefix", NEXT)
        self.start("between", "--allow", "a.test")
        self.abx("server", "restart")
        self.abx("network", "allow", "old", "b.test")
        self.reaches("old", "b.test")
        self.reaches("between", "a.test")
        self.type("old", "/bin/date || echo refused $kept")
        self.wait_text("old", "^refused yes$")
        self.assertTrue(is_alive(proxy))
        self.assertEqual(self.sessions()["old"]["container"], container)

    def test_a_proxy_of_the_first_release_or_of_a_later_one(self):
        self.start("a")
        real = self.proxy_pid()
        proxy = take_place(self, "a", "egress.sock", lambda: os.kill(real, signal.SIGKILL))
        proxy.send(250, b"from a later proxy")
        proxy.say(event="weather", rain=True)
        tokens = {"input": 5, "output": 7}
        proxy.say(
            event="state", tokens=tokens, questions=[], forwards=[], denied=2, findings=0, x=1
        )
        until(lambda: self.sessions()["a"]["tokens"] == tokens, "its state")
        edit = self.background("network", "allow", "a", "a.test")
        request = proxy.hear()
        self.assertEqual((request["op"], request["policy"]["allow"]), ("policy", ["a.test"]))
        proxy.say(id=request["id"])
        self.assertEqual((request := proxy.hear())["op"], "hosts")
        proxy.say(id=request["id"], hosts=[])
        self.assertEqual(edit.wait(PATIENCE), 0)


if __name__ == "__main__":
    main()
