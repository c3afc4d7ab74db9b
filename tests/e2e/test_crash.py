"""What outlasts a server that is killed, frozen, or brought down by one session."""

import glob
import os
import signal
import subprocess

from harness import PROGRAM, Case, SandboxCase, is_alive, main, require, until
from terminals import Pty

POISON = os.path.join(os.path.dirname(PROGRAM), "poison.so")
GAP = "[abx-tui: some output is missing here]"
RING = 16 << 20


def numbered(first, last):
    return "".join(f"line {n}\r\n" for n in range(first, last + 1))


def report(state):
    return f"\x1b]7501;state={state}\a"


class Crashing(Case):
    def kill(self, pid):
        os.kill(pid, signal.SIGKILL)
        until(lambda: not is_alive(pid), "the server to die")

    def crash(self):
        self.kill(self.server_pid())

    def history(self, name):
        return self.abx("capture", name, "--history", "--join").strip().split("\n")

    def expect_lines(self, name, last):
        self.wait_text(name, f"^line {last}$")
        self.assertEqual(self.history(name), numbered(1, last).split("\r\n")[:-1])

    def file_of(self, name, file=""):
        return f"{self.state}/sessions/{self.sessions()[name]['id']:08x}/{file}"

    def agent(self, name, *options):
        """A player that returns only once the pty has taken what it is to print."""
        os.mkfifo(f"{self.project}/{name}.fifo")
        loop = f"while :; do cat {name}.fifo; echo >>{name}.played; done"
        script = f"stty raw -echo; echo $$ >{name}.pid; ({loop}) & exec cat >{name}"
        self.host(name, script, *options)

        def play(text):
            before = self.read(f"{name}.played")
            with open(f"{self.project}/{name}.fifo", "wb") as fifo:
                fifo.write(text.encode() if isinstance(text, str) else text)
            until(lambda: self.read(f"{name}.played") != before, "the output to be taken")

        play("")
        return play

    def runs(self, name):
        return is_alive(self.read(f"{name}.pid").strip())

    def rings(self, pid):
        return [p for p in glob.glob(f"/proc/{pid}/fd/*") if "abx-ring" in os.path.realpath(p)]

    def reboot(self, *names):
        """Ends the server, and with their abx-init all that it kept in memory."""
        self.crash()
        for name in names:
            pid = int(self.read(f"{name}.pid"))
            init = os.getsid(pid)
            os.killpg(pid, signal.SIGKILL)
            self.kill(init)

    def on_disk(self, text):
        paths = glob.glob(f"{self.root}/abx/**", recursive=True)
        return [path for path in paths if os.path.isfile(path) and text in self.read(path)]

    def warning(self, name):
        return "\n".join(self.sessions()[name]["warnings"])


class Killed(Crashing):
    def test_history_outlasts_checkpoints_and_an_absence(self):
        play = self.agent("one", "--history", "600000")
        play(numbered(1, 450000))
        self.crash()
        play(numbered(450001, 500000))
        self.expect_lines("one", 500000)

    def test_modes_and_half_a_character(self):
        play = self.agent("one")
        play(b"\x1b[?1h\x1b[?2004h\x1b]0;title\amain\x1b[?1049h\x1b[H\x1b[31m" + "a語".encode()[:3])
        self.wait_text("one", "^a$")
        for rest in "語".encode()[2:] + b"\x1b[3", b"2mb":
            self.abx("server", "restart")
            self.crash()
            play(rest)
        self.wait_text("one", "^a語b$")
        self.assertRegex(self.abx("capture", "one", "--ansi"), "31ma語.*32mb")
        self.assertEqual(self.sessions()["one"]["title"], "title")
        self.abx("send", "one", "--paste", "x", "--key", "Up")
        self.expect_input("one", b"\x1b[200~x\x1b[201~\x1bOA")
        play("\x1b[?1049l")
        self.wait_text("one", "^main$")

    def test_an_exec_under_a_cockpit(self):
        self.agent("one")
        terminal = Pty(
            self, "exec", "one", "--", "sh", "-c", "echo $$ >exec.pid; echo up; exec cat"
        )
        terminal.expect(b"up")
        self.abx("send", "one-exec", "x")
        self.wait_text("one-exec", "^x$")
        self.crash()
        self.abx("send", "one-exec", "y")
        self.wait_text("one-exec", r"^up\nxy$")
        self.assertEqual(self.sessions()["one-exec"]["parent"], "one")
        self.assertTrue(self.runs("exec"))

    def test_states_and_their_ages(self):
        plays = {name: self.agent(name) for name in ("working", "blocked", "done", "seen", "late")}
        for name, state in zip(plays, ("working", "blocked", "done", "done", "working")):
            plays[name](report(state))
            self.expect_state(name, state)
        self.abx("send", "seen", "x")
        self.expect_state("seen", "idle")
        before = self.sessions()
        self.crash()
        plays["late"](report("done"))
        self.expect_state("late", "done")
        for name, after in self.sessions().items():
            if name != "late":
                self.assertEqual(after["state"], before[name]["state"])
                self.assertAlmostEqual(after["since_ms"], before[name]["since_ms"], delta=1000)

    def test_a_call_is_kept_and_one_that_was_missed_is_heard(self):
        early, late = self.agent("early"), self.agent("late")
        early("\x1b]9;first\a")
        self.expect_state("early", "done", "first")
        self.crash()
        late("\x1b]9;second\a")
        self.expect_state("late", "done", "second")
        self.expect_state("early", "done", "first")

    def test_a_query_that_nobody_heard_is_answered_once(self):
        play = self.agent("one")
        play("\x1b[5n")
        self.expect_input("one", b"\x1b[0n")
        self.crash()
        play("\x1b[c" + numbered(1, 5000) + "\x1b[3;4H\x1b[6n")
        self.abx("list")
        self.expect_input("one", b"\x1b[0n\x1b[3;4R")
        self.crash()
        self.abx("send", "one", "x")
        self.expect_input("one", b"\x1b[0n\x1b[3;4Rx")

    def test_more_than_the_ring_holds_leaves_a_mark_in_the_history(self):
        play = self.agent("one")
        play("before\r\n")
        (ring,) = self.rings(self.server_pid())
        until(lambda: b"before" in self.read(ring, binary=True)[RING:], "a checkpoint")
        self.crash()
        play(("\x1b[H" + "x" * 61) * ((RING + 500000) // 64) + "\x1b[2J\x1b[Hafter")
        self.wait_text("one", "^after$")
        self.assertEqual([line for line in self.history("one") if line], ["before", GAP, "after"])

    def test_a_checkpoint_gives_the_ring_back(self):
        play = self.agent("one", "--history", "100")
        play(numbered(1, 300000))
        (ring,) = self.rings(self.server_pid())
        until(lambda: os.stat(ring).st_blocks * 512 < 200 << 10, "the pages to be freed")

    def test_a_frozen_server_blocks_no_agent(self):
        play = self.agent("one", "--history", "100000")
        pid = self.server_pid()
        for end in 30000, 60000:
            os.kill(pid, signal.SIGSTOP)
            try:
                play(numbered(end - 29999, end))
            finally:
                os.kill(pid, signal.SIGCONT)
            self.expect_lines("one", end)
        self.assertEqual(self.server_pid(), pid)

    def test_a_stop_that_was_cut_short_is_finished(self):
        self.agent("one")
        folder = self.file_of("one")
        self.crash()
        os.rename(folder + "session.json", folder + "stopped.json")
        until(lambda: not self.sessions() and not self.runs("one"), "the stop")
        until(lambda: not os.path.exists(folder), "its folder to go")


class SmallSandbox(Crashing, SandboxCase):
    def test_its_ring_does_not_run_it_out_of_memory(self):
        self.write("text", numbered(1, 100000))
        os.mkfifo(f"{self.project}/go")
        self.sandbox("one", "--memory", "16m")
        self.type("one", "cat go; for n in $(seq 16); do cat text; done; echo >over; echo end $?")
        self.wait_text("one", "cat go")
        self.crash()
        self.write("go", "")
        until(lambda: self.read("over"), "the end of its output")
        self.wait_text("one", "^end 0$")


class Disk(Crashing):
    def test_a_reboot_finds_the_history_and_forgives_a_torn_end(self):
        play = self.agent("one")
        for first, last in (1, 3000), (3001, 3010):
            play(numbered(first, last))
            until(lambda: self.on_disk(f"line {last}"), "the disk to have it")
        path = self.file_of("one", "screen")
        self.assertEqual(os.stat(path).st_mode & 0o777, 0o600)
        self.reboot("one")
        with open(path, "ab") as file:
            file.write(b"\xff\x01\0\0half of a link")
        self.expect_state("one", "exited")
        self.expect_lines("one", 3010)
        self.assertNotIn("aside", self.warning("one"))

    def test_with_history_off_the_disk_has_none_and_a_crash_loses_none(self):
        play = self.agent("live")
        self.host("dead", "printf 'line %s\\n' 1 2")
        play(numbered(1, 2))
        self.wait_exit("dead")
        until(lambda: len(self.on_disk("line 2")) == 2, "both screens on disk")
        self.settings("history_on_disk: Off\n")
        until(lambda: not self.on_disk("line 2"), "them to be removed")
        play(numbered(3, 3000))
        self.host("late", "printf 'line %s\\n' 1 2")
        self.wait_exit("late")
        spares = f"/dev/shm/abx-tui-*-{self.sessions()['late']['id']:08x}"
        self.crash()
        self.abx("server", "restart")
        for name, last in ("live", 3000), ("dead", 2), ("late", 2):
            self.expect_lines(name, last)
        self.assertEqual(self.on_disk("line 2"), [])
        self.assertEqual([os.stat(path).st_mode & 0o777 for path in glob.glob(spares)], [0o600])
        self.settings("history_on_disk: on\n")
        until(lambda: len(self.on_disk("line 2")) == 3, "all on disk again")
        until(lambda: not glob.glob(spares), "the copy in memory to go")

    def test_settings_that_cannot_be_read_are_reported_until_they_are_mended(self):
        play = self.agent("one")
        self.crash()
        self.settings("history_on_disk: of\n")
        self.assertRegex(self.call("list").stderr, "history is not kept on disk.*config.yaml")
        play("marker")
        self.settings("history_on_disk: on\n")
        until(lambda: self.on_disk("marker"), "the disk to have it")
        self.assertEqual(self.call("list").stderr, "")

    def test_a_layout_that_could_not_be_written_is_tried_again(self):
        self.agent("one")
        obstacle = self.folder("abx/state/layout.json")
        Pty(self, "attach", "one")
        until(lambda: "layout.json" in self.read(f"{self.state}/server.log"), "the failure")
        os.rmdir(obstacle)
        until(lambda: '"layout"' in self.read(obstacle), "the layout")

    def test_a_disk_that_fails_costs_nothing_in_a_crash(self):
        play = self.agent("one")
        path = self.file_of("one", "screen")
        self.abx("server", "stop")
        os.remove(path)
        self.abx("list")
        os.makedirs(path + "/in the way")
        play(numbered(1, 3000))
        until(lambda: "cannot be saved" in self.abx("server", "status", "--json"), "a message")
        self.crash()
        self.expect_lines("one", 3000)


class Damaged(Crashing):
    def setUp(self):
        super().setUp()
        self.bystander = self.agent("good")
        self.bystander(numbered(1, 100))

    def tearDown(self):
        self.bystander(numbered(101, 200))
        self.expect_lines("good", 200)
        self.assertNotIn("aside", self.warning("good"))

    def test_a_record_is_replaced_by_its_twin(self):
        self.agent("one", "--memory", "1g")(numbered(1, 5))
        folder = self.file_of("one")
        self.abx("server", "stop")
        self.write(folder + "session.json", "")
        self.assertRegex(self.call("list").stderr, "^abx-tui: one: its record is damaged.*\n$")
        self.assertIn("no effect without a sandbox", self.warning("one"))
        self.expect_lines("one", 5)
        self.assertTrue(os.path.exists(folder + "session.damaged"))

    def test_with_no_record_it_runs_on_and_can_be_stopped(self):
        self.agent("one")
        folder = self.file_of("one")
        name = "aside-" + folder.split("/")[-2]
        self.abx("server", "stop")
        for file in "session.json", "session.bak":
            self.write(folder + file, '{"version": 1, "spec": [')
        self.abx("server", "restart")
        self.expect_state(name, "blocked")
        self.assertIn("session.json is damaged", self.warning(name))
        self.assertIn(f"abx-tui stop {name}", self.abx("capture", name))
        self.assertEqual(self.read(folder + "session.json"), '{"version": 1, "spec": [')
        for verb, *rest in [
            ("send", "x"),
            ("exec", "--", "true"),
            ("rules", "--add", "date:"),
            ("restart",),
        ]:
            self.refused(1, f"{name} is set aside", verb, name, *rest)
        self.assertTrue(self.runs("one"))
        self.abx("stop", name)
        until(lambda: not self.runs("one"), "its agent to end")
        self.assertEqual(list(self.sessions()), ["good"])

    def test_a_screen_on_disk(self):
        self.host("one", "seq 100")
        self.wait_exit("one")
        path = self.file_of("one", "screen")
        self.abx("server", "stop")
        self.write(path, self.read(path, binary=True).replace(b"99", b"98"))
        self.assertIn("its saved screen is damaged", self.warning("one"))
        self.assertIn(b"98", self.read(path + ".damaged", binary=True))
        self.assertEqual(self.history("one"), [""])

    def test_a_checkpoint_in_memory(self):
        play = self.agent("one")
        play("marker\r\n")
        self.wait_text("one", "marker")
        self.abx("server", "restart")
        pid = self.server_pid()
        (ring,) = [path for path in self.rings(pid) if b"marker" in self.read(path, binary=True)]
        with open(ring, "r+b") as file:
            self.kill(pid)
            file.seek(file.read().rindex(b"marker"))
            file.write(b"X")
        play("after")
        self.wait_text("one", "after")
        self.assertIn("checkpoint in memory was damaged", self.warning("one"))
        self.assertEqual([line for line in self.history("one") if line], ["marker", GAP, "after"])

    def poisoned_server(self, **more):
        """Replaces the server with one whose libraries have bugs."""
        require(os.path.exists(POISON), "poison.so is not built beside the program")
        env = {**self.env, "LD_PRELOAD": POISON, **more}
        env["ASAN_OPTIONS"] += ":verify_asan_link_order=0:handle_segv=0"
        env["UBSAN_OPTIONS"] += ":handle_segv=0"
        self.abx("server", "stop")
        until(lambda: not self.is_locked(), "the old server to go")
        command = ["sh", "-c", 'ulimit -c 0; exec "$0" server daemon', PROGRAM]
        subprocess.run(command, env=env, stdin=subprocess.DEVNULL, check=True)

    def is_locked(self):
        return subprocess.run(["flock", "-n", f"{self.state}/server.lock", "true"]).returncode != 0

    def bring_down(self, play, text):
        self.poisoned_server()
        pid = self.server_pid()
        play(text)
        until(lambda: not is_alive(pid), "the server to fall")

    def test_output_that_keeps_crashing_the_server(self):
        play = self.agent("one")
        play("before\r\n")
        self.bring_down(play, "\u2620")
        self.assertIn("that output is set aside", self.warning("one"))
        self.assertEqual(self.history("one"), ["before", "", GAP])
        self.bring_down(play, "\u2620")
        self.assertIn("set aside with its history", self.warning("one"))
        self.bring_down(play, "\u2620")
        self.poisoned_server()
        pid = self.server_pid()
        play("\u2620" * 100000)
        self.expect_state("one", "blocked")
        self.assertIn("now discarded", self.sessions()["one"]["detail"])
        self.assertEqual((self.server_pid(), self.runs("one")), (pid, True))
        self.abx("restart", "one")
        self.expect_state("one", "idle")
        play("again")
        self.wait_text("one", "again")
        self.assertNotIn("aside", self.warning("one"))

    def test_a_slow_replay_holds_up_nobody_and_comes_before_the_exit(self):
        lines = [f"{n} {'.' * 70}" for n in range(150000)]
        self.write("text", "\n".join(lines))
        os.mkfifo(f"{self.project}/go")
        self.host("one", "echo $$ >one.pid; cat go text; exit 3", "--history", "200000")
        self.abx("server", "stop")
        self.write("go", "")
        until(lambda: not self.runs("one"), "its exit")
        self.poisoned_server(POISON_SLOW=self.write("slow", ""))
        self.abx("send", "good", "x")
        self.expect_input("good", b"x")
        self.assertNotEqual(self.sessions()["one"]["state"], "exited")
        os.remove(f"{self.project}/slow")
        self.assertEqual(self.wait_exit("one"), 3)
        self.assertTrue(self.history("one") == lines)

    def test_output_that_hangs_the_server(self):
        play = self.agent("one")
        self.bring_down(play, "\u231b")
        self.poisoned_server()
        self.assertIn("crashed or hung the server", self.warning("one"))
        play("after")
        self.wait_text("one", "after")

    def test_a_checkpoint_that_crashes_the_server(self):
        play = self.agent("one")
        play(numbered(1, 9000))
        self.wait_text("one", "line 9000")
        path = self.file_of("one", "screen")
        until(lambda: 0 < len(self.read(path, binary=True)) < 90000, "a packed history")
        until(lambda: "line 9000" in self.read(path), "all of it")
        self.poisoned_server(POISON_UNPACKING="1")
        until(lambda: not self.is_locked(), "the server to fall")
        self.assertIn("set aside with its history", self.warning("one"))
        self.poisoned_server(POISON_UNPACKING="1")
        pid = self.server_pid()
        play("after")
        self.wait_text("one", "after")
        self.assertEqual(self.server_pid(), pid)


if __name__ == "__main__":
    main()
