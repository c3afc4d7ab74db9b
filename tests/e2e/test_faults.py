"""Faults of the machine: each is explained, ends no session, and is got over."""

import errno
import glob
import json
import os
import resource
import subprocess

import frames
from gitbox import GitCase
from harness import PATIENCE, PROGRAM, Case, SandboxCase, find, main, require, until
from mounts import own_mounts
from terminals import Tmux

LAUNCH = ("run", "--sandbox", "off", "--detach", "--name")


class FaultCase(Case):
    def witness(self):
        """A session that must come through, with its history."""
        self.host("witness", "stty -echo; seq 1000; exec cat")
        self.wait_text("witness", "^1000$")
        self.said = [str(n) for n in range(1, 1001)]

    def expect_witness(self):
        self.said.append(f"word-{len(self.said)}")
        self.type("witness", self.said[-1])
        self.wait_text("witness", self.said[-1])
        self.assertEqual(self.abx("capture", "witness", "--history").split(), self.said)

    def troubles(self):
        return "\n".join(json.loads(self.abx("server", "status", "--json"))["troubles"])

    def expect_recovery(self):
        until(lambda: not self.troubles(), self.troubles)


class DiskCase(FaultCase):
    """abx-tui's folders are on a disk of their own."""

    def setUp(self):
        require(own_mounts(), "a small disk needs root, in a mount namespace")
        super().setUp()
        self.disk = self.folder("abx")
        os.rename(self.disk, f"{self.root}/made")
        os.mkdir(self.disk)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "small", self.disk], check=True)
        subprocess.run(["cp", "-a", f"{self.root}/made/.", self.disk], check=True)

    def clean_up(self):
        self.make_room()
        super().clean_up()
        subprocess.run(["umount", "--lazy", self.disk], check=True)
        os.rmdir(self.disk)
        os.rmdir(self.root)

    def fill(self):
        with open(f"{self.disk}/ballast", "ab", buffering=0) as ballast:
            with self.assertRaises(OSError) as caught:
                while True:
                    ballast.write(bytes(1 << 20))
        self.assertEqual(caught.exception.errno, errno.ENOSPC)

    def make_room(self):
        if os.path.exists(f"{self.disk}/ballast"):
            os.unlink(f"{self.disk}/ballast")


class FullDisk(DiskCase):
    FULL = "No space left on device; free some space"

    def test_a_launch_is_refused_and_what_was_not_saved_is_saved_later(self):
        self.witness()
        self.host("brief", "read x; echo last words; exit 4")
        tmux = Tmux(self, "abx-tui attach witness", cols=240)
        tmux.expect("1000")
        self.fill()
        self.refused(1, self.FULL, *LAUNCH, "late", "--", "cat")
        self.type("brief", "")
        self.assertEqual(self.wait_exit("brief"), 4)
        until(lambda: self.FULL in self.call("list").stderr, "list to say so")
        tmux.expect("No space left on device")
        tmux.close()
        self.expect_witness()
        self.refused(1, "With --force", "server", "restart")
        self.refused(1, self.FULL, "server", "stop")

        self.make_room()
        self.expect_recovery()
        self.host("late")
        self.abx("server", "restart")
        self.assertEqual(list(self.sessions()), ["witness", "brief", "late"])
        self.assertEqual(self.wait_exit("brief"), 4)
        self.assertIn("last words", self.abx("capture", "brief"))
        self.expect_witness()

    def test_many_sessions_are_saved_as_soon_as_there_is_room(self):
        for number in range(40):
            self.host(f"s{number}", "until [ -e go ]; do sleep 1; done; echo said; cat")
        self.fill()
        self.write("go", "")
        for number in range(40):
            self.wait_text(f"s{number}", "said")
        self.refused(1, self.FULL, "server", "restart")
        self.make_room()
        self.expect_recovery()

    def test_a_server_starts_and_stops_sessions_on_a_full_disk(self):
        self.witness()
        self.host("other")
        self.fill()
        self.abx("server", "restart", "--force")
        self.expect_witness()
        self.abx("stop", "other")
        self.assertEqual(list(self.sessions()), ["witness"])

    def test_a_stored_file_is_never_cut_short(self):
        self.abx("secret", "set", "FIRST", input="made-up-1\n")
        self.write(".abx.yaml", "network: open\n")
        self.abx("trust")
        self.witness()
        self.abx("server", "restart")

        def stored():
            files = glob.glob(f"{self.disk}/**/*.json*", recursive=True)
            return {file: self.read(file) for file in files}

        before = stored()
        self.fill()
        self.refused(1, self.FULL, "secret", "set", "SECOND", input="made-up-2\n")
        self.write(".abx.yaml", "network: open\ncpus: 64\n")
        self.assertIn(self.FULL, self.call("trust").stderr)
        self.abx("rename", "witness", "renamed")
        self.assertIn(self.FULL, self.troubles())
        self.assertEqual(stored(), before)
        self.make_room()
        self.expect_recovery()
        self.assertIn("renamed", str(stored()))


class FullDiskUnderSandbox(DiskCase, GitCase):
    def test_commits_reach_the_repository_and_the_sandbox_runs_on(self):
        self.abx("shell", "--detach", "--name", "box")
        self.inside("box", "echo two >file; git commit -qam Second")
        self.fill()
        self.refused(1, "No space left on device", "shell", "--detach", "--name", "late")
        self.write("file", "three\n")
        self.git("commit", "-qam", "Third")
        self.assertEqual(self.inside("box", "cat file"), "three\n")
        self.make_room()
        self.assertEqual(self.inside("box", "git status -s; git log -1 --format=%s"), "Third\n")
        self.fill()
        self.abx("stop", "box")
        self.assertEqual(self.git("log", "-2", "--format=%s"), "Third\nSecond")
        self.assertEqual(self.git("status", "-s"), "")


class DescriptorCase(FaultCase):
    OUT = "the server is out of descriptors"

    def exhaust(self):
        """Fills the server's table with idle clients, under a limit that can be raised again."""
        pid = self.server_pid()
        limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        highest = max(map(int, os.listdir(f"/proc/{pid}/fd")))
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (highest + 1, limits[1]))
        self.addCleanup(self.relieve)
        self.limited, self.idlers = (pid, limits), []
        while "advice" not in self.idle():
            continue

    def idle(self):
        self.idlers.append(peer := frames.connect(f"{self.root}/abx/run/server.sock", PATIENCE))
        try:
            peer.say(op="hello", id=1, protocol=1)
        except BrokenPipeError:
            pass  # it was turned away, and has been told why
        return peer.hear()

    def spend_reserve(self):
        while "error" not in self.idle():
            continue

    def relieve(self):
        for peer in self.idlers:
            peer.socket.close()
        if self.limited:
            resource.prlimit(self.limited[0], resource.RLIMIT_NOFILE, self.limited[1])
        self.limited = None


class Descriptors(DescriptorCase):
    def test_list_and_stop_get_through_and_a_launch_is_refused(self):
        self.witness()
        self.host("other")
        tmux = Tmux(self, "abx-tui attach witness", cols=200)
        tmux.expect("1000")
        self.exhaust()
        tmux.expect(self.OUT)
        self.assertIn(self.OUT, self.call("list").stderr)
        self.refused(1, "stop some sessions", *LAUNCH, "late", "--", "cat")
        self.refused(1, self.OUT, "restart", "other")
        self.assertEqual(self.abx("capture", "other").strip(), "$")
        self.abx("stop", "other")
        self.expect_witness()
        self.relieve()
        self.expect_recovery()
        self.host("late")
        self.expect_witness()

    def test_with_none_at_all_a_command_is_told_and_an_exit_is_kept(self):
        self.witness()
        os.mkfifo(f"{self.project}/go")
        self.host("brief", "cat go; exit 4")
        self.exhaust()
        self.spend_reserve()
        self.refused(1, self.OUT, "list")
        self.write("go", "")
        self.idlers[0].ask("wait", session="brief", state="exited")
        self.relieve()
        self.expect_recovery()
        self.abx("server", "restart")
        self.assertEqual(self.wait_exit("brief"), 4)
        self.expect_witness()

    def limited_call(self, limit, *args):
        command = ["sh", "-c", f'ulimit -n {limit} && exec "$@"', "sh", PROGRAM, *args]
        return subprocess.run(
            command, env=self.env, cwd=self.project, capture_output=True, text=True
        )

    def test_no_server_starts_that_could_not_reach_every_session(self):
        self.witness()
        pid = self.server_pid()
        self.assertIn("the sessions run on", self.limited_call(30, "server", "restart").stderr)
        self.assertEqual(self.server_pid(), pid)
        self.abx("server", "stop")
        self.assertIn("the sessions run on", self.limited_call(30, "list").stderr)
        self.expect_witness()

    def test_as_many_as_a_limit_admits_come_through_a_restart_under_it(self):
        started = []
        while not (
            result := self.limited_call(100, *LAUNCH, f"s{len(started)}", "--", "cat")
        ).stderr:
            started.append(result.stdout.strip())
        self.assertIn(self.OUT, result.stderr)
        self.assertGreater(len(started), 3)
        self.assertEqual(self.limited_call(100, "server", "restart").returncode, 0)
        self.assertEqual([n for n, s in self.sessions().items() if s["state"] != "exited"], started)


class DescriptorsUnderSandbox(DescriptorCase, GitCase):
    def test_git_loses_nothing_while_the_server_can_open_no_file(self):
        os.mkfifo(f"{self.project}/go")
        script = "cat go; git checkout -qb side; echo two >file; git commit -qam Second"
        self.abx("run", "--detach", "--name", "box", "--", "sh", "-ec", script)
        self.exhaust()
        self.spend_reserve()
        self.write("go", "")
        until(lambda: "Second" in self.git("log", "--all"), "the commit")
        self.relieve()
        self.assertEqual(self.wait_exit("box"), 0)
        self.abx("stop", "box")
        self.assertEqual(self.git("status", "-sb"), "## side")


class HungPodman(FaultCase, SandboxCase):
    """The podman on the path hangs for the verbs that the file "hang" names."""

    HUNG = 'see whether "podman ps" answers'

    def setUp(self):
        super().setUp()
        wrapper = self.write(
            f"{self.root}/bin/podman",
            "#!/bin/sh\n"
            f'verbs=" $(cat {self.root}/hang) "\n'
            'for word; do case $verbs in *" $word "*) exec sleep 600; esac; done\n'
            f'exec {find("podman")} "$@"\n',
            0o755,
        )
        self.env["PATH"] = f"{os.path.dirname(wrapper)}:{self.env['PATH']}"
        self.hang("")
        self.witness()

    def hang(self, verbs):
        self.write(f"{self.root}/hang", verbs)

    def be_impatient(self, verbs, seconds):
        self.hang(verbs)
        self.abx("server", "restart", env={"ABX_PODMAN_TIMEOUT": str(seconds)})

    def be_patient(self):
        self.hang("")
        self.abx("server", "restart")

    def test_the_probe_and_a_start(self):
        self.refused(1, "number of seconds", "server", "restart", env={"ABX_PODMAN_TIMEOUT": "2m"})
        for verbs in "info", "run":
            self.be_impatient(f"{verbs} rm ps", 1)
            self.refused(1, self.HUNG, "shell", "--network-off", "--detach", "--name", "late")
            self.assertEqual(list(self.sessions()), ["witness"])
            self.be_patient()
            self.sandbox("late")
            self.abx("stop", "late")
        self.expect_witness()

    def test_a_list_a_change_of_limits_and_a_stop(self):
        self.sandbox("kept")
        self.sandbox("ended")
        self.be_impatient("ps update rm", 3)
        with (peer := frames.connect(f"{self.root}/abx/run/server.sock", PATIENCE)).socket:
            peer.ask("hello", protocol=1)
            stopping = self.spawn("stop", "ended")
            self.assertIn(self.HUNG, peer.ask("limit", session="kept", limits={})["error"])
        self.assertIn(self.HUNG, stopping.communicate(timeout=PATIENCE)[1].decode())
        self.assertEqual(stopping.returncode, 1)
        until(lambda: "cannot list containers" in self.call("list").stderr, "list to say so")
        self.assertEqual(list(self.sessions()), ["witness", "kept"])
        self.assertEqual(self.inside("kept", "echo here"), "here\n")
        self.hang("")
        self.expect_recovery()
        self.assertNotIn("ended", self.podman("ps", "-a", "--format", "{{.Names}}"))
        self.be_patient()
        self.expect_witness()


if __name__ == "__main__":
    main()
