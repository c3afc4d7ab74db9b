"""A far server is no more trusted than a pane, and this machine's may end at any moment."""

import base64
import json
import os
import random
import shutil
import signal
import struct
import threading

from harness import PROGRAM, Case, is_alive, main, until
from stand_in import CLIPBOARD, TEXT, StandIn, frame, message, picture, session
from terminals import Pty, Tmux

NASTY = "a\x1b]0;owned\x07\x9b2J\u202eb\nc"


class FarCase(Case):
    """The session "mine" is here, and the host has one of the same id and name."""

    def setUp(self):
        super().setUp()
        self.recorder("mine")
        self.id = self.sessions()["mine"]["id"]
        self.far = StandIn(self, "far", session(self.id, "mine"))
        self.settings("hosts: [far]")

    def show(self, names="mine far:mine"):
        tmux = Tmux(self, f"abx-tui attach {names}", 150, 30)
        tmux.expect("far ──", "Ctrl+Q")
        self.far.expect_request("view")
        return tmux

    def settle(self, tmux, *frames):
        """Waits until the cockpit has taken these, by a picture that follows them."""
        self.marks = getattr(self, "marks", 0) + 1
        mark = f"mark {self.marks}."
        self.far.send(*frames)

        def look():
            """A picture is dropped while a key that shows its pane is still on the way."""
            self.far.send(picture(self.id, mark.encode()))
            screen = tmux.screen()
            return mark in screen and screen

        return until(look, lambda: f"{mark} on:\n{tmux.screen()}")

    def expect_keys_arrive_here(self, tmux, text):
        before = self.read("mine", binary=True)
        tmux.text(text)
        self.expect_input("mine", before + text.encode())
        self.assertEqual(self.far.inputs(), [])


class Apart(FarCase):
    def test_a_host_cannot_draw_in_a_pane_of_the_same_id_or_have_its_keys(self):
        tmux = self.show()
        tmux.expect("│ready")
        self.assertRegex(self.settle(tmux), r"│ready +│mark 1\.")
        self.expect_keys_arrive_here(tmux, "secret")
        tmux.prefix("o", "x")
        until(self.far.inputs, "a key")
        self.assertEqual(self.far.inputs()[0][:4], struct.pack("<I", self.id))
        self.assertEqual(self.read("mine"), "secret")

    def test_a_host_hears_nothing_of_the_others(self):
        self.host("private")
        tmux = self.show("private far:mine")
        self.settle(tmux)
        for view in self.far.requests("view"):
            self.assertEqual(set(view), {"op", "panes"})
            self.assertEqual([pane["session"] for pane in view["panes"]], [self.id])
        self.assertNotIn("private", repr(self.far.heard))

    def test_ids_and_names_that_would_pass_for_another_are_not_used(self):
        tmux = self.show()
        self.far.list(
            session(self.id, "mine"),
            session(self.id, "twin"),
            session(self.id + (1 << 32), "wide"),
            session(0, "zero"),
            session(5, "local:mine"),
            session(6, "--force"),
        )
        self.settle(tmux)
        tmux.prefix("s")
        until(lambda: tmux.screen().count("far:unnamed") == 2, tmux.screen)
        self.assertNotRegex(tmux.screen(), "twin|wide|zero|local:|force")

    def test_a_password_waits_for_the_user_and_names_its_host(self):
        tmux = self.show()
        asks = message(event="password", about=session(self.id, "your laptop\nneeds"))
        self.settle(tmux, asks)
        tmux.expect("Ctrl+Q P password for far")
        self.expect_keys_arrive_here(tmux, "typed\r")
        tmux.prefix("P")
        self.assertNotIn("laptop", tmux.expect("Password for sudo on far", "goes to far"))
        tmux.type("made-up")
        self.assertEqual(self.far.expect_request("password")["password"], "made-up")

    def test_no_event_opens_a_dialog_or_ends_the_cockpit(self):
        tmux = self.show()
        about = session(self.id, "mine")
        self.far.send(message(event="ended", about=about, error="forged"))
        tmux.expect("far (Ctrl+Q h says more): cannot start mine: forged")
        self.expect_keys_arrive_here(tmux, "one")
        self.far.send(message(event="bye", restarting=False))
        tmux.expect("The server on far was stopped", "STALE")
        self.expect_keys_arrive_here(tmux, "two")
        self.assertEqual(self.far.links, 1)
        tmux.prefix("C-r")
        tmux.expect("far is connected again")

    def test_a_late_shell_gets_neither_the_focus_nor_the_keys(self):
        tmux = self.show("far:mine mine")
        tmux.prefix("e")
        asked = self.far.expect_request("counsel")
        self.far.list(session(9, "other"))
        tmux.expect("2 other")
        self.expect_keys_arrive_here(tmux, "before")
        self.far.send(message(reply=asked["id"], session=session(9, "other")))
        self.far.list(session(9, "renamed"))
        tmux.expect("2 renamed")
        self.expect_keys_arrive_here(tmux, "after")

    def test_a_new_session_does_not_join_the_panes_that_are_typed_to(self):
        self.host("second")
        self.far.sessions = []
        tmux = self.show("mine")
        tmux.prefix("g", "C-q", "S")
        tmux.expect("TYPING TO 2 PANES")
        self.far.list(session(7, "spy"))
        tmux.expect("far:spy")
        tmux.expect_gone("TYPING TO")
        self.expect_keys_arrive_here(tmux, "secret")

    def test_a_silent_host_holds_up_neither_the_search_nor_the_form(self):
        tmux = self.show("far:mine")
        tmux.prefix("/")
        tmux.text("ready")
        tmux.expect("> mine           ready")
        tmux.prefix("c")
        tmux.expect("‹ far ›", "Asking far...")
        tmux.keys("Right")
        tmux.expect("‹ local ›", "Folder    ~/project")

    def test_another_version_is_explained(self):
        self.far.answers["bridge"].update(version="99.0", protocol=99, oldest=99)
        tmux = Tmux(self, "abx-tui", 150, 30)
        tmux.expect("far: newer abx-tui")
        tmux.prefix("h")
        tmux.expect("far has abx-tui 99.0", "upgrade it here")
        self.far.answers["bridge"].update(oldest=1)
        tmux.keys("r")
        tmux.expect("other version", "2 mine")


class Bounds(FarCase):
    def terminal(self):
        terminal = Pty(self, "attach", "mine", "far:mine", cols=150, rows=30)
        self.far.expect_request("view")
        terminal.expect(b"ready")
        return terminal

    def test_text_stays_text_on_the_terminal_and_in_the_command(self):
        log = "$ABX_ON_HOST|$ABX_SESSION|$ABX_STATE|$ABX_DETAIL|$ABX_DIR|$ABX_AGENT"
        command = json.dumps(f'printf "%s\\n" "{log}" >>{self.project}/hooked')
        self.settings(f"hosts: [far]\nnotify: [title, osc777]\non_state: {command}")
        terminal = self.terminal()
        texts = dict.fromkeys(("agent", "dir", "detail", "branch", "trouble"), NASTY)
        self.far.list(session(self.id, NASTY, **{**texts, "state": "blocked"}))
        self.far.send(
            message(event="state", session=self.id, name=NASTY, state="blocked", **texts),
            message(event="notify", session=self.id, title=NASTY, body=NASTY),
            picture(self.id, NASTY.encode(), b"the-end", title=NASTY.encode()),
        )
        terminal.expect(b"the-end")
        terminal.expect(b"(1) far:unnamed needs you")
        terminal.expect(b"]777;notify;abx-tui;far:")
        for raw in "\x1b]0;owned", "\x9b", "\u202e":
            self.assertNotIn(raw.encode(), terminal.output)
        clean = "a?]0;owned??2J?b?c"
        hooked = until(lambda: terminal.read() and self.read("hooked"), "on_state")
        self.assertEqual(hooked, f"far|far:unnamed|blocked|{clean}|far:{clean}|unnamed\n")

    def test_bells_and_copies_are_rationed(self):
        terminal = self.terminal()
        copies = [frame(CLIPBOARD, struct.pack("<I", self.id) + b"%03d" % i) for i in range(200)]
        hidden = frame(CLIPBOARD, struct.pack("<I", 77) + b"hidden")
        self.far.send(hidden, *copies, picture(self.id, b"the-end"))
        terminal.expect(b"the-end")
        terminal.expect(b"\x1b]52;c;")
        for refused in b"hidden", b"019", b"199":
            self.assertNotIn(base64.b64encode(refused), terminal.output)

    def test_a_flood_leaves_the_other_panes_working(self):
        tmux = self.show()
        crowd = [session(i, f"s{i}", detail="x" * 500) for i in range(1, 3000)]
        burst = message(event="sessions", sessions=crowd) + picture(self.id, b"flood") * 500
        burst += message(event="state", name="s1", state="done") * 500
        over = threading.Event()

        def flood():
            while not over.is_set():
                self.far.send(burst)

        thread = threading.Thread(target=flood)
        thread.start()
        try:
            tmux.expect("Sessions 1001")
            for text in "still", "working":
                self.expect_keys_arrive_here(tmux, text)
        finally:
            over.set()
            thread.join()

    def test_a_restless_list_does_not_resize_the_other_panes_as_often(self):
        tmux = self.show()
        tmux.prefix("g")
        lists = [[session(self.id, "mine"), session(i + 1, "other")] for i in range(600)]
        self.settle(tmux, *(message(event="sessions", sessions=one) for one in lists))
        self.assertLess(len(self.far.requests("view")), 300)

    def test_nonsense_in_any_reply_or_event_is_survived(self):
        chance = random.Random(1)
        values = [
            None,
            True,
            -1,
            2**63 - 1,
            -(2**63),
            1.5,
            "",
            NASTY,
            "x" * 70000,
            [],
            [None],
            {},
        ]

        def spoil(value):
            if chance.random() < 0.15:
                return chance.choice(values)
            if isinstance(value, dict):
                return {key: spoil(item) for key, item in value.items()}
            return [spoil(item) for item in value] if isinstance(value, list) else value

        question = {"id": 1, "text": "q", "waiting": True, "answers": ["once"], "asked_ms": 1}
        good = {**self.sessions()["mine"], "questions": [question], "state": "blocked"}
        good.update(tokens={"input": 1, "output": 1}, workspace={"lines_added": 1})
        good.update(network={"forwards": [{"port": 1, "host_port": 2}]})
        reply = {
            "session": good,
            "wish": {"rules": ["a:b"], "settings": ["cpus=1"]},
            "denials": [{"time_ms": 2**52, "rule": "a:b", "command": "a"}],
            "hosts": [{"host": "a", "verdict": "ask", "sent": 1}],
            "policy": {"allow": ["a"], "deny": ["b"]},
            **dict.fromkeys(("agents", "recents", "completions", "profiles"), ["ab/", "ac/"]),
            **dict.fromkeys(("mounts", "fixed"), [{"path": "/a", "value": "b"}]),
            "values": {"cpus": "1", "sandbox": "off"},
            "question": {"kind": 1, "text": "t"},
        }
        events = "started ended notify bell refused state denied warning password".split()
        tmux = self.show("far:mine mine")
        for turn, key in enumerate("XNic/Mr[Ps" * 3):
            answer = spoil(reply) if turn >= 10 else reply
            for op in "inspect", "denials", "network", "capture", "counsel":
                self.far.answers[op] = answer if isinstance(answer, dict) else {}
            spoiled = spoil({"about": good, "session": self.id, "name": "a", "error": "e"})
            fields = spoiled if isinstance(spoiled, dict) else {}
            self.far.list({**good, "questions": spoil([question])}, spoil({**good, "id": 5}))
            self.far.send(*(message(event=event, **fields) for event in events))
            self.far.send(frame(TEXT, chance.randbytes(999)), frame(2, chance.randbytes(99)))
            tmux.prefix(key, "Down", "Down", "Down", "Right", "PageDown", "Enter")
            tmux.keys("C-c")
            tmux.prefix(",")
            tmux.expect("Rename")
            tmux.keys("C-c")
            tmux.prefix("2")
            self.settle(tmux)
        self.assertEqual(self.far.links, 1)


class Here(Case):
    def kill_server(self):
        pid = self.server_pid()
        os.kill(pid, signal.SIGKILL)
        until(lambda: not is_alive(pid), "the server to end")

    def expect_cockpit(self):
        def cockpits():
            return json.loads(self.call("server", "status", "--json").stdout or "{}").get(
                "cockpits"
            )

        until(cockpits, "the cockpit to bring a server back")

    def test_a_form_rides_through_many_quick_crashes(self):
        self.host("a")
        tmux = Tmux(self, "abx-tui")
        tmux.expect("UNSANDBOXED")
        tmux.prefix("c", "Down", "Down", "Down", "Down")
        tmux.text("kept")
        tmux.keys("Down", "Down", "Down", "Right")
        tmux.expect("‹ off ›")
        for _ in range(8):
            self.kill_server()
            self.expect_cockpit()
        tmux.expect("Name      kept")
        until(lambda: tmux.keys("Enter") or "kept" in self.sessions(), tmux.screen)

    def test_it_gives_up_when_no_server_can_start(self):
        self.host("a")
        tmux = Tmux(self, "abx-tui; echo status $?")
        tmux.expect("UNSANDBOXED")
        pid, run = self.server_pid(), f"{self.root}/abx/run"
        os.kill(pid, signal.SIGSTOP)
        shutil.rmtree(run)
        self.write(run, "not a folder")
        self.addCleanup(os.unlink, run)
        os.kill(pid, signal.SIGKILL)
        tmux.expect("status 1", run)

    def test_a_failed_start_keeps_the_form(self):
        shell = self.write("no-interpreter", "#!/nowhere\n", 0o755)
        self.write(f"{self.root}/abx/config/agents/broken/agent.yaml", f"command: [{shell}]\n")
        tmux = Tmux(self, PROGRAM)
        tmux.expect("start a session")
        tmux.keys("Enter", "b", "Down", "Down", "Down", "Down")
        tmux.text("kept")
        tmux.keys("Down", "Down", "Down", "Right", "Enter")
        tmux.expect("The start failed", "brings the form back")
        tmux.prefix("c")
        tmux.expect("‹ broken ›", "Name      kept", "cannot start kept")


if __name__ == "__main__":
    main()
