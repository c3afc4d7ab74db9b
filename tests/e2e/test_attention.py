"""Who needs the user: states, and the ways in which they are told."""

import base64
import json
import re

from harness import Case, SandboxCase, main, until
from terminals import Pty, Tmux


def report(state, message=""):
    return f"\x1b]7501;state={state}:msg={base64.b64encode(message.encode()).decode()}\a"


class States(Case):
    def replay(self, keep):
        """All recordings move on together, so that their waits overlap."""
        runs = []
        for name, header, output, moments in self.recordings():
            size = f"{header['width']}x{header['height']}"
            play = self.player(name, "--as", name.split("-")[0], "--size", size)
            starts = [0] + [moment["bytes"] for moment in moments]
            runs.append(
                (name, play, [(output[a : m["bytes"]], m) for a, m in zip(starts, moments)])
            )
        for step in range(max(len(steps) for _, _, steps in runs)):
            due = [(name, play, *steps[step]) for name, play, steps in runs if step < len(steps)]
            for name, play, piece, _ in due:
                play(keep(piece))
            for name, _, _, moment in due:
                with self.subTest(name, moment=moment["marker"]):
                    self.expect_moment(name, moment)

    def expect_moment(self, name, moment):
        def reads_right():
            session = self.sessions()[name]
            state = session["state"].replace("done", "idle")
            return state == moment["state"] and (state != "blocked" or "touch" in session["detail"])

        if moment["state"]:
            until(reads_right, lambda: f"{moment['state']}, not:\n{self.abx('explain', name)}")

    def test_every_labelled_moment_reads_right(self):
        self.replay(lambda piece: piece)

    def test_they_read_right_from_the_screen_alone(self):
        self.replay(
            lambda piece: re.sub(rb"\x1b\](7501|0|2|9|777);[^\a\x1b]*(\a|\x1b\\)", b"", piece)
        )

    def test_a_users_own_rules_and_what_explain_says(self):
        rules = (
            "[{state: working, title: ^busy}, {state: blocked, screen: 'run (.*)\\?', detail: $1}]"
        )
        self.write(
            f"{self.root}/abx/config/agents/mine/agent.yaml",
            f"command: x\nstatus:\n  rules: {rules}",
        )
        play = self.player("one", "--as", "mine")
        play("run make?")
        self.expect_state("one", "blocked", "make")
        self.assertRegex(
            self.abx("explain", "one"), "signal +the screen.*\nrule +2 of 2\nevidence +run make"
        )
        play("\x1b]0;busy\a")
        self.expect_state("one", "working")
        play(report("blocked", "approve: \x1b[2Jrm"))
        self.expect_state("one", "blocked", "approve: ?[2Jrm")
        self.assertEqual(json.loads(self.abx("explain", "one", "--json"))["signal"], "report")
        play(report("clear"))
        self.expect_state("one", "working")
        play("\x1b[2J\x1b]0;\a")
        self.expect_state("one", "done")

    def test_a_question_that_a_resize_cuts_off_still_waits(self):
        play = self.player("one", "--as", "claude")
        play("\x1b[?1049h\x1b[20H" + " " * 60 + "enter to confirm · esc to cancel")
        self.expect_state("one", "blocked")
        tmux = Tmux(self, "abx-tui", 50, 10)
        until(lambda: "cancel" not in self.abx("capture", "one"), "the resize")
        until(lambda: re.search(r"blocked [1-9]\d*s", tmux.screen()), tmux.screen)
        tmux.keys("Escape")
        play("refused")
        self.expect_state("one", "idle")

    def test_a_bad_rule_is_refused_with_its_line(self):
        text = "command: x\nstatus:\n  rules:\n    - {state: idle, screen: '('}\n"
        self.write(f"{self.root}/abx/config/agents/mine/agent.yaml", text)
        self.refused(1, "agent.yaml:4: bad pattern", *"run --sandbox off --as mine -- true".split())

    def test_done_lasts_until_seen_even_through_a_restart(self):
        self.host("other")
        self.player("one")(report("done"))
        self.expect_state("one", "done")
        since = self.sessions()["one"]["since_ms"]
        self.abx("server", "restart")
        tmux = Tmux(self, "abx-tui attach other")
        tmux.expect("1 waiting")
        self.assertEqual(
            [self.sessions()["one"][k] for k in ("state", "since_ms")], ["done", since]
        )
        tmux.prefix("a")
        self.expect_state("one", "idle")

    def test_events_and_the_users_command_run_while_detached(self):
        self.settings(
            f'on_state: echo "$ABX_SESSION $ABX_STATE $ABX_DETAIL" >>{self.project}/log\n'
        )
        play = self.player("one")
        with open(f"{self.project}/events", "w") as out:
            listener = self.spawn("events", "--json", stdout=out)
        self.addCleanup(listener.kill)
        until(lambda: play("\x1b]9;hi\a") and self.read("events"), "it to listen")
        play(report("blocked", "$(touch pwned)"))
        until(lambda: "one blocked $(touch pwned)\n" in self.read("log"), "the command")
        self.abx("stop", "one")
        until(lambda: "removed" in self.read("events"), "the last event")
        listener.terminate()
        listener.communicate()
        events = [json.loads(line) for line in self.read("events").splitlines()]
        states = [(e["name"], e["state"]) for e in events if e["event"] == "state"]
        self.assertEqual(states[-2:], [("one", "blocked"), ("one", "exited")])


class Telling(Case):
    def setUp(self):
        super().setUp()
        self.play = {name: self.player(name) for name in ("here", "first", "second")}

    def block(self, name, what):
        self.play[name](f"May I {what}?" + report("blocked", f"approve: {what}"))
        self.expect_state(name, "blocked")

    def test_notifications_reach_the_terminal(self):
        for term, sequence in ("xterm-256color", b"9;abx-tui: "), ("xterm-kitty", b"99;;abx-tui: "):
            terminal = Pty(self, "attach", "here", env={"TERM": term})
            terminal.expect(b"UNSANDBOXED")
            self.block("first", "touch x")
            terminal.expect(b"\a\x1b]" + sequence + b"first needs you: approve: touch x\a")
            terminal.expect(b"\x1b]2;(1) first needs you")
            self.play["first"](report("idle"))
            self.expect_state("first", "idle")

    def test_one_key_goes_to_who_has_waited_longest(self):
        self.block("second", "a")
        self.block("first", "b")
        tmux = Tmux(self, "abx-tui attach here")
        tmux.expect("2 waiting")
        tmux.prefix("a", "1", "C-q", "a", "2")
        self.expect_input("second", b"1")
        self.expect_input("first", b"2")

    def test_the_inbox_previews_and_answers(self):
        self.block("second", "touch x")
        self.block("first", "rm y")
        tmux = Tmux(self, "abx-tui attach here", 80, 10)
        tmux.expect("who waits (2)")
        tmux.prefix("i")
        tmux.expect_screen(
            """
╭─ Inbox ──────────────────────────────────────────────────────────────────────╮
│ > ▲ blocked second           approve: touch x                             0s │
│   ▲ blocked first            approve: rm y                                0s │
│ ──────────────────────────────────────────────────────────────────────────── │
│ May I touch x?                                                               │
│                                                                              │
│                                                                              │
│                                                                              │
│                                                                              │
╰─ Enter go there   y approve   n refuse   1 to 9 pick   r reply   Esc close ──╯"""
        )
        tmux.keys("y")
        self.expect_input("second", b"\r")
        self.play["second"](report("working"))
        tmux.expect("no longer waits")
        tmux.keys("y", "Down")
        tmux.expect("May I rm y?")
        tmux.keys("r", "n")
        self.expect_input("first", b"\x1b")
        self.play["first"](report("done"))
        tmux.expect("done")
        tmux.keys("r", "n", "o", "Enter")
        self.expect_input("first", b"\x1bno\r")
        self.assertEqual(self.read("here"), "")


class Causes(SandboxCase):
    def limited(self, limit, script, *options):
        self.abx(
            "run", "-n", "--detach", "--name=one", *options, "--", "sh", "-c", f"read x; {script}"
        )
        if not self.sessions()["one"]["protections"][limit]["enforced"]:
            self.skipTest(f"this host does not enforce --{limit}")
        self.type("one", "")
        self.wait_exit("one")
        return self.sessions()["one"]["reason"]

    def test_running_out_of_memory_is_named(self):
        reason = self.limited("memory", "exec tail /dev/zero", "--memory=16m")
        self.assertEqual(reason, "out of memory (--memory 16m)")

    def test_the_process_limit_is_named(self):
        reason = self.limited("pids", "while :; do sleep 99 & done", "--pids=20")
        self.assertEqual(reason, "process limit reached (--pids 20)")

    def test_the_sidebar_has_the_branch_and_the_use(self):
        self.write(".git/HEAD", "ref: refs/heads/fix/login\n")
        self.abx("run", "-n", "--detach", "--name=one", "--", "sh", "-c", "while :; do :; done")
        tmux = Tmux(self, "abx-tui")
        tmux.expect("fix/login")
        until(lambda: re.search(r"run [1-9]\d*% \d+[KM]", tmux.screen()), tmux.screen)


if __name__ == "__main__":
    main()
