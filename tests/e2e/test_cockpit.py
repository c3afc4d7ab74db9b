"""The cockpit, with tmux as the user's terminal."""

import os
import signal

from harness import Case, SandboxCase, main, until
from terminals import Tmux


class CockpitCase(Case):
    def size(self, name):
        session = self.sessions()[name]
        return session["cols"], session["rows"]

    def expect_size(self, name, cols, rows):
        until(lambda: self.size(name) == (cols, rows), lambda: f"{name}, at {self.size(name)}")


class Views(CockpitCase):
    def test_the_empty_cockpit_says_what_to_press(self):
        Tmux(self, "abx-tui", 60, 12).expect_screen(
            """

   abx-tui  coding agents side by side, in sandboxes

   Enter  start a session
   ?      list the keys
   d      leave

   Once a session runs, every key goes to it.
   Press Ctrl+Q first to talk to the cockpit.


                                              Ctrl+Q ? help"""
        )

    def test_panes_side_by_side_and_the_session_list(self):
        self.host("left", "echo on the left; exec cat")
        self.host("right", "echo on the right; exit 3")
        self.wait_exit("right")
        tmux = Tmux(self, "abx-tui attach left right", 96, 9)
        tmux.expect("on the left")
        tmux.prefix("b")
        tmux.expect_screen(
            """
 Sessions                      │ left  ○ idle       UNSANDBOXED │ right  ×          UNSANDBOXED
                               │on the left                     │on the right
 ~/project                     │                                │
▌1 left             ○ idle <1m │                                │
▌  run 0% 600K     unsandboxed │                                │
▌2 right        × exited 3 <1m │                                │
▌  run             unsandboxed │                                │
                               │                                │
 ○ left +1                                                                        Ctrl+Q ? help"""
        )

    def test_frames_are_ascii_outside_utf8(self):
        self.host("one", "exec cat")
        self.host("two", "exec cat")
        tmux = Tmux(self, "LANG=C abx-tui attach one two")
        tmux.expect("Sessions")
        tmux.prefix("c")
        self.assertTrue(tmux.expect("New session", "+-").isascii())

    def test_help_lists_the_keys_and_the_prefix_shows_hints(self):
        self.host("one")
        tmux = Tmux(self, "abx-tui", 80, 24)
        tmux.expect("UNSANDBOXED")
        tmux.keys("M-g")
        tmux.expect("z zoom", "d detach")
        tmux.keys("?")
        tmux.expect("Go to who has waited longest")
        tmux.keys("Escape")
        tmux.expect_gone("waited longest")

    def test_it_survives_any_size_with_each_dialog_open(self):
        self.host("one")
        self.host("two")
        tmux = Tmux(self, "abx-tui attach one two")
        titles = "New session,narrow,Help,Stop one,Inbox,Mounts,Theme,Commands".split(",")
        for key, title in zip("cs?ximT:", titles):
            tmux.expect("Sessions")
            tmux.prefix(key)
            tmux.expect(title)
            for cols, rows in (20, 5), (3, 2), (300, 80), (120, 30):
                tmux.resize(cols, rows)
                until(lambda: (self.size("one")[1] in (rows - 2, 1)), "the panes to follow")
            tmux.expect(title)


class Moving(CockpitCase):
    def setUp(self):
        super().setUp()
        for name in "one", "two", "three":
            self.recorder(name)

    def test_keys_go_to_the_focused_pane(self):
        tmux = Tmux(self, "abx-tui attach one two")
        tmux.expect("ready")
        tmux.keys("a", "C-q", "o", "b", "C-q", "Left", "c", "C-q", "C-q", "C-q", "3", "d")
        tmux.keys("C-q", "l", "e", "C-b", "C-p")
        self.expect_input("one", b"ac\x11e\x02\x10")
        self.expect_input("two", b"b")
        self.expect_input("three", b"d")

    def test_split_zoom_resize_and_hide(self):
        tmux = Tmux(self, "abx-tui attach one", 101, 30)
        self.expect_size("one", 101, 28)
        tmux.prefix("%")
        self.expect_size("two", 50, 28)
        tmux.prefix('"')
        self.expect_size("three", 50, 13)
        tmux.prefix("z")
        self.expect_size("three", 101, 28)
        tmux.expect("zoomed")
        tmux.prefix("z")
        tmux.prefix("H")
        self.expect_size("one", 46, 28)
        tmux.prefix("q")
        self.expect_size("two", 54, 28)
        tmux.resize(51, 20)
        self.expect_size("one", 23, 18)
        self.assertEqual(len(self.sessions()), 3)

    def test_the_list_narrows_and_the_mouse_picks(self):
        tmux = Tmux(self, "abx-tui attach one")
        tmux.expect("ready")
        tmux.prefix("s", "t", "h", "Enter", "x")
        self.expect_input("three", b"x")
        tmux.click(*tmux.locate("2 two"))
        tmux.keys("y")
        self.expect_input("two", b"y")

    def test_tabs_keep_their_own_splits(self):
        tmux = Tmux(self, "abx-tui attach one two", 121, 30)
        self.expect_size("one", 44, 28)
        tmux.prefix("!", "a", "C-q", "%", "b")
        self.expect_input("three", b"b")
        tmux.prefix("}", "C-q", "Right", "c", "C-q", ">", "d")
        self.expect_size("two", 89, 28)
        tmux.click(*tmux.locate("one +1"))
        tmux.keys("e")
        self.expect_input("one", b"ace")
        self.expect_input("two", b"d")

    def test_keys_typed_ahead_go_to_the_new_pane_and_copy_mode_outlasts_a_resize(self):
        tmux = Tmux(self, "abx-tui attach one")
        tmux.expect("ready")
        tmux.prefix("e", *"date>ran", "Enter")
        until(lambda: self.read("ran"), "the command")
        tmux.type("exit")
        tmux.expect_gone("one-exec")
        tmux.prefix("[")
        tmux.expect("COPY")
        tmux.resize(100, 20)
        self.expect_size("one", 100, 18)
        tmux.keys("j", "q", "z")
        self.expect_input("one", b"z")

    def test_typing_to_several_panes_is_marked(self):
        tmux = Tmux(self, "abx-tui attach one two")
        tmux.expect("ready")
        tmux.prefix("S", "a")
        self.assertEqual(tmux.expect("TYPING TO 2 PANES").count("SYNC"), 2)
        tmux.prefix("S", "b")
        self.expect_input("one", b"ab")
        self.expect_input("two", b"a")
        self.assertEqual(self.read("three"), "")

    def test_the_mouse_drags_a_divider_and_runs_a_hint(self):
        tmux = Tmux(self, "abx-tui attach one two", 101, 30)
        self.expect_size("one", 50, 28)
        tmux.drag((50, 9), (45, 9), (30, 12))
        self.expect_size("two", 70, 28)
        tmux.prefix()
        tmux.click(*tmux.locate("rename"))
        tmux.keys("C-u", *"uno")
        tmux.click(*tmux.locate("Enter rename"))
        until(lambda: "uno" in self.sessions(), "the new name")

    def test_stopping_asks_first(self):
        tmux = Tmux(self, "abx-tui attach one two")
        tmux.expect("ready")
        tmux.prefix("x")
        tmux.expect("Stop one?")
        tmux.keys("n", "k")
        self.expect_input("one", b"k")
        tmux.prefix("x", "y")
        tmux.expect("Stopped one")
        self.assertEqual(list(self.sessions()), ["two", "three"])
        self.expect_size("two", 88, 28)

    def test_reattaching_restores_the_view_even_after_a_restart(self):
        tmux = Tmux(self, "abx-tui attach three one")
        tmux.expect("ready")
        tmux.prefix("o", "C-q", '"', "C-q", "K")
        self.expect_size("two", 43, 15)
        before = tmux.expect("two  ○")
        tmux.prefix("d")
        tmux.expect("Detached", "outer$")
        self.abx("server", "restart")
        tmux.type("abx-tui")
        tmux.expect_screen("\n" + before)
        tmux.keys("z")
        self.expect_input("two", b"z")

    def test_cockpits_have_their_own_views_and_the_last_to_type_sets_the_size(self):
        big = Tmux(self, "abx-tui attach one", 100, 30)
        self.expect_size("one", 100, 28)
        small = Tmux(self, "abx-tui attach one two", 61, 20)
        self.expect_size("two", 30, 18)
        self.assertEqual(self.size("one"), (100, 28))
        self.assertEqual(big.expect("ready").count("ready"), 1)
        small.keys("a")
        self.expect_size("one", 30, 18)
        big.keys("b")
        self.expect_size("one", 100, 28)
        big.prefix("d")
        self.expect_size("one", 30, 18)

    def test_it_reconnects_to_a_new_server(self):
        tmux = Tmux(self, "abx-tui attach one")
        tmux.expect("ready")
        old = self.server_pid()
        os.kill(old, signal.SIGKILL)
        until(lambda: '"cockpits": 1' in self.call("server", "status", "--json").stdout, "it")
        tmux.keys("a")
        self.expect_input("one", b"a")


class Launching(CockpitCase):
    def test_the_dialog_checks_as_it_is_typed_and_starts_a_session(self):
        self.folder("home/другой 项目")
        tmux = Tmux(self, "abx-tui", 80, 24)
        tmux.expect("start a session")
        tmux.keys("Enter", "Tab", "Tab", "C-w")
        tmux.text("дру")
        tmux.expect("No such file")
        tmux.keys("Right", "Tab", "Tab")
        tmux.text("bad name")
        tmux.expect("~/другой 项目/", "is not a name")
        tmux.keys("C-u", "m", "e", "Tab", "p", "w", "d", "Tab", "Tab", "Right")
        tmux.expect("‹ off ›")
        tmux.keys("Enter")
        tmux.expect("exited 0", "home/другой 项目")
        self.assertEqual(list(self.sessions()), ["me"])

    def test_a_command_that_succeeds_returns_to_the_shell_with_its_output(self):
        tmux = Tmux(self, "abx-tui run --sandbox off -- sh -c 'stty size'; echo code $?", 80, 24)
        tmux.expect("22 80\ncode 0")
        self.assertEqual(self.sessions(), {})

    def test_a_command_that_fails_stays_on_show(self):
        tmux = Tmux(self, "abx-tui run --sandbox off -- sh -c 'echo oh no; exit 3'")
        tmux.expect("oh no", "exited 3")
        tmux.keys("a")
        tmux.expect("has exited")

    def test_a_failed_start_is_told_on_the_shell(self):
        tmux = Tmux(self, "abx-tui run --sandbox off -- nosuch; echo code $?")
        tmux.expect("nosuch: command not found\ncode 1")

    def test_exec_on_a_terminal_gives_a_shell_and_its_code(self):
        self.host("one", "exec cat")
        tmux = Tmux(self, "abx-tui exec one; echo code $?")
        tmux.expect("one-exec")
        tmux.type("test -t 0 && exit 4")
        tmux.expect("code 4")
        self.assertEqual(list(self.sessions()), ["one"])


class Leaving(CockpitCase):
    def test_the_terminal_is_restored_on_every_way_out(self):
        self.host("one", r"printf '\033[?1003h\033[?25l\033[?1h\033=up'; exec cat")
        self.env["ASAN_OPTIONS"] += ":handle_segv=0:handle_abort=0"
        tmux = Tmux(self)
        flags = "alternate_on mouse_any_flag cursor_flag keypad_flag wrap_flag".split()
        ways = [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGSEGV]
        for way in ["detach", *ways, "server stop"]:
            with self.subTest(way):
                self.write("after", "")
                tmux.type("ulimit -c 0; trap : INT; stty -g >before; abx-tui; stty -g >after")
                tmux.expect("UNSANDBOXED", "up")
                if way == "detach":
                    tmux.prefix("d")
                elif way == "server stop":
                    self.abx("server", "stop")
                else:
                    os.kill(tmux.child(), way)
                self.assertEqual(until(lambda: self.read("after"), "it"), self.read("before"))
                self.assertEqual("".join(map(tmux.variable, flags)), "00101")
                self.assertEqual(self.sessions()["one"]["state"], "idle")


class Sandboxed(SandboxCase):
    def test_a_shell_from_the_command_line_and_another_beside_it(self):
        tmux = Tmux(self, "abx-tui shell . --network-off")
        tmux.expect("/workspace/project", "sandboxed")
        tmux.type("echo made inside >/tmp/note")
        tmux.prefix("e")
        until(lambda: tmux.screen().count("/workspace/project") >= 3, "the second prompt")
        tmux.type("clear; tr a-z A-Z </tmp/note")
        tmux.expect("MADE INSIDE")


if __name__ == "__main__":
    main()
