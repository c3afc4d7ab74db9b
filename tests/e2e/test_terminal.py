"""What passes between a pane and the user's terminal, through the server and the cockpit."""

import base64
import os
import sys

from harness import Case, find, main, require, until
from styled import styled_rows
from terminals import Pty, Tmux


class Pictures(Case):
    def expect_same(self, name, tmux, lines=None):
        """The pane and the outer terminal agree in text and style, and show `lines` if given."""
        seen = {}

        def agree():
            seen["pane"] = styled_rows(self.abx("capture", name, "--ansi"))[:-1]
            seen["outer"] = styled_rows(tmux.screen("-e", "-N"))[1:-2]
            seen["text"] = [line.rstrip() for line in self.abx("capture", name).split("\n")[:-1]]
            return seen["pane"] == seen["outer"] and lines in (None, seen["text"])

        def difference():
            pairs = zip(seen["pane"], seen["outer"])
            return next((p for p in pairs if p[0] != p[1]), None) or (seen["text"], lines)

        until(agree, difference)

    def attach(self, name, cols, rows):
        tmux = Tmux(self, f"abx-tui attach {name}", 100, rows + 2)
        tmux.expect("UNSANDBOXED")
        tmux.prefix("b", "C-q", "b")
        tmux.resize(cols, rows + 2)
        until(lambda: self.sessions()[name]["cols"] == cols, "the pane's size")
        return tmux

    def test_every_recorded_moment_reaches_the_outer_terminal(self):
        for name, header, output, moments in self.recordings():
            play, played = self.player(name), 0
            tmux = self.attach(name, header["width"], header["height"])
            for moment in moments:
                with self.subTest(name, moment=moment["marker"]):
                    play(output[played : moment["bytes"]])
                    played = moment["bytes"]
                    self.expect_same(name, tmux, [line.rstrip() for line in moment["lines"]])
            tmux.close()

    def test_styles_and_wide_text(self):
        play = self.player("one")
        tmux = self.attach("one", 60, 6)
        play("\x1b[2mdim\x1b[0;3mit\x1b[0;9mout\x1b[0;38;2;1;2;3;48;5;200mrgb\x1b[m\r\n")
        play("日本語 e\u0301 end")
        self.expect_same("one", tmux, ["dimitoutrgb", "日本語 e\u0301 end", "", "", "", ""])

    def test_a_neighbour_stays_aligned_whatever_the_terminal_thinks_of_a_width(self):
        play = self.player("one")
        self.host("two", "seq 101 105; exec cat")
        tmux = Tmux(self, "abx-tui attach one two", 61, 8)
        tmux.expect("105")
        play("👨‍👩‍👧‍👦|\r\n🇯🇵|\r\n❤️|\r\n👍🏽|\r\nend")
        tmux.expect("end")
        for y in range(1, 6):
            # What follows the mark is plain, so its length is its distance from the right pane.
            line = tmux.screen().split("\n")[y]
            self.assertRegex(line, rf"(\| {{27}}|end {{27}})│10{y}$")

    def test_real_programs_look_as_they_do_in_tmux(self):
        self.write("text", "".join(f"line {n}\twith 日本語 {'x' * n}\n" for n in range(1, 200)))
        for command, keys, sign in [
            ("vim -u NONE -n -i NONE text", ["C-f", "d", "d", "O", "n", "e", "w", "Escape"], "new"),
            ("less text", ["Space", "k", "/", "6", "6", "Enter"], "line 66"),
        ]:
            name = command.split()[0]
            with self.subTest(name):
                require(find(name), f"{name} is not installed")
                direct = Tmux(self, f"TERM=xterm-256color {command}", 80, 22)
                self.host(name, f"exec {command}", "--size", "80x22")
                cockpit = self.attach(name, 80, 22)
                for tmux in direct, cockpit:
                    tmux.expect("line 1")
                    tmux.keys(*keys)
                    tmux.expect(sign)
                pane = lambda: cockpit.screen().split("\n")[1:23]  # noqa: E731
                until(lambda: pane() == direct.screen().split("\n")[:22], lambda: pane())

    def test_half_a_frame_is_never_shown_and_a_hold_times_out(self):
        play = self.player("one")
        terminal = Pty(self, "attach", "one")
        terminal.expect(b"UNSANDBOXED")
        frames = "".join(
            f"\x1b[?2026h\rTORN{'.' * 5000}\x1b[2J\x1b[H{n}\x1b[?2026l" for n in range(99)
        )
        play(frames + "\rWHOLE\x1b[?2026h\rheld back")
        terminal.expect(b"WHOLE")
        self.assertIn("held back", self.abx("capture", "one"))
        terminal.expect(b"back")
        self.assertNotIn(b"TORN", terminal.output)
        self.assertNotIn(b"....", terminal.output)


class Sizes(Case):
    def test_a_drag_is_few_resizes_and_reattaching_is_none(self):
        script = "import signal,os\nsignal.signal(signal.SIGWINCH, lambda *_: os.write(1, b'W'))\n"
        self.write("count.py", script + "while True: os.write(1, os.read(0, 1) + b'!')")
        self.host("one", f"stty raw -echo; exec {sys.executable} count.py", "--size", "80x22")

        def resizes(terminal, key):
            terminal.send(key.encode())
            self.wait_text("one", key + "!")
            return self.abx("capture", "one").count("W")

        for key in "ab":
            terminal = Pty(self, "attach", "one")
            terminal.expect(b"UNSANDBOXED")
            self.assertEqual(resizes(terminal, key), 0)
            if key == "a":
                terminal.send(b"\x11d")
                terminal.finish()
        for cols in range(81, 101):
            terminal.output = b""
            terminal.resize(cols, 24)
            while b"help" not in terminal.read():
                pass
        until(lambda: self.sessions()["one"]["cols"] == 100, "the last size")
        self.assertIn(resizes(terminal, "c"), range(1, 5))


class Input(Case):
    def attach(self, *names, **options):
        terminal = Pty(self, "attach", *names, **options)
        terminal.expect(b"ready")
        return terminal

    def test_keys_are_encoded_as_each_pane_asked(self):
        self.recorder("kitty", "\x1b[>1u")
        self.recorder("xterm", "\x1b[>4;2m")
        self.recorder("legacy")
        terminal = self.attach("kitty", "xterm", "legacy", answers={rb"\x1b\[\?u": b"\x1b[?5u"})
        keys = b"\x1b[13;2u\x1b[112;5u\x1b[27u"
        # The prefix as kitty sends it on a Russian layout, and as modifyOtherKeys does.
        terminal.send(keys + b"\x1b[1081::113;5uo" + keys + b"\x1b[27;5;113~o" + keys[7:])
        self.expect_input("kitty", keys)
        self.expect_input("xterm", b"\x1b[27;2;13~\x1b[27;5;112~\x1b")
        self.expect_input("legacy", b"\x10\x1b")

    def test_the_mouse_is_pane_relative_and_focus_follows(self):
        self.recorder("one", "\x1b[?1004h")
        self.recorder("two", "\x1b[?1002;1006;1004h")
        terminal = self.attach("one", "two", cols=81)
        terminal.send(b"\x1b[<0;45;5M\x1b[<32;3;6M\x1b[<0;3;6m\x1b[O")
        self.expect_input("one", b"\x1b[I\x1b[O")
        self.expect_input("two", b"\x1b[I\x1b[<0;4;4M\x1b[<32;1;5M\x1b[<0;1;5m\x1b[O")

    def test_a_large_paste_reaches_a_slow_reader_whole(self):
        os.mkfifo(f"{self.project}/go")
        self.host("in", r"stty raw -echo; printf '\033[?2004hready'; cat go; cat >in")
        self.recorder("other")
        terminal = self.attach("in", "other")
        paste = b"\x1b[200~" + base64.b64encode(os.urandom(4 << 20)) + b"\x1b[201~"
        terminal.send(paste + b"\x11ox")
        self.expect_input("other", b"x")
        self.write("go", "")
        until(lambda: self.read("in", binary=True) == paste, "the paste")

    def test_colours_come_from_the_terminal_and_its_replies_are_never_typed(self):
        play = self.player("one")
        white = b"\x1b]11;rgb:ffff/ffff/ffff"
        terminal = Pty(self, "attach", "one", answers={rb"\x1b\]11;\?": white + b"\x1b\\"})
        terminal.expect(b"238;240;244")  # the light theme's surface
        terminal.send(b"\x1b[?62;22c\x1b]10;rgb:00")
        terminal.send(b"00/0000/0000\x1b\\\x1bP>|late\x1b\\x")
        self.expect_input("one", b"x")
        play("\x1b]11;?\x1b\\\x1b[?996n")
        self.expect_input("one", b"x" + white + b"\x1b\\\x1b[?997;2n")

    def test_the_clipboard_is_written_with_a_notice_and_never_read(self):
        on, off = self.player("on"), self.player("off", "--clipboard", "off")
        terminal = Pty(self, "attach", "on", "off")
        terminal.expect(b"UNSANDBOXED")
        on("\x1b]52;c;?\a\x1bPtmux;\x1b\x1b]52;c;aGVsbG8=\a\x1b\\\x1b[5n")
        terminal.expect(b"\x1b]52;c;aGVsbG8=")
        terminal.expect(b"copied")
        self.expect_input("on", b"\x1b[0n")
        off("\x1b]52;c;c2VjcmV0\a")
        terminal.expect(b"tried")
        self.assertEqual(terminal.output.count(b"\x1b]52"), 1)


class Hostile(Case):
    def test_no_sequence_of_a_pane_reaches_the_terminal(self):
        play = self.player("one")
        terminal = Pty(self, "attach", "one")
        terminal.expect(b"UNSANDBOXED")
        play("\x1b_EVIL\x1b\\\x1bP$qEVIL\x1b\\\x1b]1337;EVIL\a\x1b[4242t\x1b]0;a\u009b4242;t\a")
        play("\x1b]8;;http://x/\x1b[4242t\a\x1b]9;n\u009b4242;t\a\x18\x1b[mover")
        terminal.expect(b"over")
        self.assertNotRegex(terminal.output, b"EVIL|\x1b\\[4242|\x9b")

    def test_floods_and_a_stalled_cockpit_hold_up_nobody(self):
        self.host("queries", r"""stty raw; yes "$(printf '\033[c\033[6n\a\033]9;x\a')" """)
        self.host("noise", "stty raw; exec cat /dev/urandom")
        self.host("counter", "read x; seq 300000; trap 'echo >stopped; exit' INT; yes")
        stalled = Pty(self, "attach", "counter", "noise", cols=200, rows=50)
        stalled.expect(b"UNSANDBOXED")
        stalled.send(b"\r")
        self.wait_text("counter", "^y$")
        self.host("echo", "exec cat")
        working = Pty(self, "attach", "echo")
        working.expect(b"UNSANDBOXED")
        working.send(b"Z")
        working.expect(b"Z")
        stalled.send(b"\x03")
        until(lambda: self.read("stopped"), "Ctrl+C to get through")

    def test_a_flood_that_gives_way_to_typing_goes_on_and_loses_nothing(self):
        self.host("flood", "read x; seq 500000")
        self.host("echo", "stty raw; exec cat")
        terminal = Pty(self, "attach", "echo")
        terminal.expect(b"UNSANDBOXED")
        self.type("flood", "")

        def has_ended():
            terminal.send(b"k")
            terminal.read()
            return self.sessions()["flood"]["state"] == "exited"

        until(has_ended, "the flood to end")
        last = self.abx("capture", "flood", "--history").split()[-5000:]
        self.assertEqual(last, [str(n) for n in range(495001, 500001)])


if __name__ == "__main__":
    main()
