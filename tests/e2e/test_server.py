"""The server's own life: starting, racing, crashing and being replaced."""

import glob
import json
import os
import shutil
import signal
import socket
import struct
import subprocess

from harness import PROGRAM, Case, find, is_alive, main, require, until


class Server(Case):
    def crash(self):
        pid = self.server_pid()
        os.kill(pid, signal.SIGKILL)
        until(lambda: not is_alive(pid), "the server to die")
        return pid

    def test_racing_clients_get_one_server(self):
        launch = ("run", "--sandbox", "off", "--detach", "--name")
        racers = [self.spawn(*launch, f"s{n}", "--", "cat") for n in range(12)]
        outputs = [racer.communicate() for racer in racers]
        self.assertEqual(outputs, [(f"s{n}\n".encode(), b"") for n in range(12)])
        self.assertEqual(len(self.sessions()), 12)

    def test_a_stale_socket_heals(self):
        self.abx("list")
        old = self.crash()
        self.assertEqual(self.sessions(), {})
        self.assertNotEqual(self.server_pid(), old)

    def test_a_deleted_socket_heals(self):
        self.host("one")
        pid = self.server_pid()
        shutil.rmtree(f"{self.root}/abx/run")
        self.assertEqual((list(self.sessions()), self.server_pid()), (["one"], pid))

    def test_with_its_state_deleted_it_ends_everything(self):
        self.host("one", "echo $$ >pid; exec cat")
        pids = [self.server_pid(), until(lambda: self.read("pid").strip(), "the pid")]
        shutil.rmtree(f"{self.root}/abx")
        until(lambda: not any(map(is_alive, pids)), "both to end")

    def test_homes_do_not_see_each_other_and_may_be_long(self):
        other = {"ABX_HOME": self.folder("long" * 40)}
        self.host("one")
        self.assertEqual(self.abx(*"run --sandbox off -- echo hi".split(), env=other), "hi\n")
        self.assertEqual(self.abx("list", "--json", env=other), "[]\n")
        self.abx("server", "stop", env=other)

    def test_without_abx_home_files_follow_xdg(self):
        env = {"ABX_HOME": "", "XDG_STATE_HOME": self.folder("xdg")}
        self.abx("list", env=env)
        status = json.loads(self.abx("server", "status", "--json", env=env))
        self.abx("server", "stop", env=env)
        self.assertEqual(status["socket"], f"{self.root}/xdg/abx-tui/run/server.sock")

    def test_it_is_private_and_holds_no_keys(self):
        self.env["ANTHROPIC_API_KEY"] = "made-up-canary"
        self.host("one")
        for folder in "run", "state":
            self.assertEqual(os.stat(f"{self.root}/abx/{folder}").st_mode & 0o777, 0o700)
        self.assertNotIn("canary", self.read(f"/proc/{self.server_pid()}/environ"))
        self.abx("server", "restart")
        stored = [p for p in glob.glob(f"{self.state}/**", recursive=True) if os.path.isfile(p)]
        self.assertTrue(any(path.endswith("session.json") for path in stored))
        self.assertEqual([path for path in stored if "canary" in self.read(path)], [])

    def test_a_client_in_another_pid_namespace_is_refused(self):
        require(find("unshare"), "unshare is not installed")
        unshare = ["unshare", "--user", "--map-current-user", "--pid", "--fork"]
        require(subprocess.run([*unshare, "true"]).returncode == 0, "no user namespaces")
        self.abx("list")
        result = subprocess.run([*unshare, PROGRAM, "list"], env=self.env, capture_output=True)
        self.assertIn(b"closed the connection", result.stderr)

    def test_garbage_on_the_socket_harms_nobody(self):
        self.host("one")
        pid = self.server_pid()
        for garbage in b"GET / HTTP/1.0\r\n\r\n", struct.pack("<IB", 3, 1) + b"[[[", b"\0" * 9999:
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(f"{self.root}/abx/run/server.sock")
                client.sendall(garbage)
        self.assertEqual((list(self.sessions()), self.server_pid()), (["one"], pid))

    def test_queries_are_answered_while_detached(self):
        self.recorder("in", "\x1b[5;7H\x1b[6n\x1b[5n\x1b]11;?\a")
        self.expect_input("in", b"\x1b[5;7R\x1b[0n\x1b]11;rgb:0000/0000/0000\a")

    def test_restart_keeps_sessions_screens_and_half_a_sequence(self):
        self.host("live", r"stty -echo; seq 3000; printf 'up\033[3'; read x; echo 1mred; cat")
        self.host("dead", "echo last words; exit 4")
        self.wait_text("live", "up")
        self.wait_exit("dead")
        before, pid = self.lasting(), self.server_pid()
        self.abx("server", "restart")
        self.assertNotEqual(self.server_pid(), pid)
        self.assertEqual(self.lasting(), before)
        self.assertIn("last words", self.abx("capture", "dead"))
        self.type("live", "")
        self.wait_text("live", "^upred$")
        self.assertEqual(len(self.abx("capture", "live", "--history").split()), 3001)

    def test_the_ring_outlives_the_server_and_its_replay_is_silent(self):
        os.mkfifo(f"{self.project}/go")
        script = r"stty -icanon -echo; printf '\033[5n'; head -c4; echo up; cat go; seq 20000"
        self.host("one", script + "; echo >printed; cat >in")
        self.wait_text("one", "up")
        self.crash()
        self.write("go", "")
        until(lambda: self.read("printed"), "more output than a pty holds")
        self.wait_text("one", "^20000$")
        lines = self.abx("capture", "one", "--history").split()
        self.assertEqual(lines[-10000:], [str(n) for n in range(10001, 20001)])
        self.abx("send", "one", "x")
        self.expect_input("in", b"x")

    def test_an_exit_while_no_server_runs_is_not_lost(self):
        os.mkfifo(f"{self.project}/go")
        self.host("one", "echo $$ >pid; cat go; echo bye; exit 5")
        pid = until(lambda: self.read("pid").strip(), "the pid")
        self.assertIn("keep running", self.call("server", "stop").stderr)
        self.write("go", "")
        until(lambda: not is_alive(pid), "it to exit")
        self.assertEqual(self.wait_exit("one"), 5)
        self.assertIn("bye", self.abx("capture", "one"))

    def test_a_wait_goes_on_through_a_restart(self):
        self.host("one", "read x")
        with self.spawn("wait", "one", "--exit", "--timeout", "60") as waiter:
            for _ in range(2):
                self.abx("server", "restart")
            self.type("one", "")
            self.assertEqual(waiter.wait(), 0)


if __name__ == "__main__":
    main()
