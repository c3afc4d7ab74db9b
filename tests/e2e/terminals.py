"""Two stand-ins for the user's terminal: tmux, to see the screen, and a pty, to see the bytes."""

import fcntl
import functools
import itertools
import os
import pty
import re
import select
import struct
import subprocess
import termios

from harness import PROGRAM, find, require, until


class Tmux:
    """A window with a shell in it, on a tmux server of its own."""

    numbers = itertools.count()

    def __init__(self, case, command=None, cols=120, rows=30, env=None):
        require(find("tmux"), "tmux is not installed")
        self.env = {**case.env, "COLORTERM": "truecolor", "PS1": "outer$ ", **(env or {})}
        self.socket = f"{case.root}/tmux-{next(self.numbers)}"
        settings = case.write(f"{self.socket}.conf", "set -g status off\nset -g set-clipboard on\n")
        size = ("-x", str(cols), "-y", str(rows))
        self.tmux("-f", settings, "new", "-d", *size, "-c", case.project, "exec sh")
        case.addCleanup(self.close)
        self.expect("outer$")
        if command:
            self.type(command)

    def tmux(self, *args, check=True):
        command = ["tmux", "-u", "-S", self.socket, *args]
        result = subprocess.run(command, env=self.env, capture_output=True, encoding="utf-8")
        assert not (check and result.returncode), result.stderr
        return result.stdout

    def close(self):
        self.tmux("kill-server", check=False)

    def keys(self, *names):
        self.tmux("send-keys", *names)

    def text(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def type(self, line):
        self.text(line)
        self.keys("Enter")

    def prefix(self, *names):
        self.keys("C-q", *names)

    def click(self, x, y):
        self.text(f"\x1b[<0;{x + 1};{y + 1}M\x1b[<0;{x + 1};{y + 1}m")

    def resize(self, cols, rows):
        self.tmux("resize-window", "-x", str(cols), "-y", str(rows))

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def variable(self, name):
        return self.tmux("display", "-p", "#{" + name + "}").strip()

    def child(self):
        """The process that the shell runs."""
        shell = self.variable("pane_pid")
        return int(subprocess.check_output(["pgrep", "-P", shell]))

    def expect(self, *texts):
        def look():
            screen = self.screen()
            return all(text in screen for text in texts) and screen

        return until(look, lambda: f"{texts} on:\n{self.screen()}")

    def expect_gone(self, text):
        until(lambda: text not in self.screen(), lambda: f"{text} to leave:\n{self.screen()}")

    def expect_screen(self, picture):
        """The picture starts with a line break."""

        def plain(text):
            """Without the ages and the use, which change by themselves."""
            text = re.sub(r"\d+% [\d.]+[KMG]", lambda use: " " * len(use[0]), text)
            return re.sub(r"( \d|\d\d)s\b", " 0s", text).rstrip()

        expected = plain(picture[1:])
        until(lambda: plain(self.screen()) == expected, lambda: f"{picture}\n{self.screen()}")

    def drag(self, *points):
        (x, y), (last_x, last_y) = points[0], points[-1]
        moves = "".join(f"\x1b[<32;{x + 1};{y + 1}M" for x, y in points[1:])
        self.text(f"\x1b[<0;{x + 1};{y + 1}M{moves}\x1b[<0;{last_x + 1};{last_y + 1}m")

    def expect_clipboard(self, text):
        read = functools.partial(self.tmux, "show-buffer", check=False)
        until(lambda: read() == text, lambda: f"{text!r}, not {read()!r}")

    def locate(self, text):
        for y, line in enumerate(self.expect(text).split("\n")):
            if text in line:
                return line.index(text), y


class Pty:
    """abx-tui on a bare pty. `answers` maps each query, as a pattern, to the terminal's reply."""

    def __init__(self, case, *args, cols=80, rows=24, env=None, answers=None):
        self.master, self.slave = pty.openpty()
        self.output = b""
        self.answers = {rb"\x1b\[0?c": b"\x1b[?62;22c", **(answers or {})}
        self.answered = 0
        self.resize(cols, rows)
        self.process = subprocess.Popen(
            [PROGRAM, *args],
            env={**case.env, "TERM": "xterm-256color", "COLORTERM": "truecolor", **(env or {})},
            cwd=case.project,
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        case.addCleanup(self.close)

    def close(self):
        self.process.terminate()
        self.finish()
        os.close(self.master)
        os.close(self.slave)

    def finish(self):
        until(lambda: self.read() is not None and self.process.poll() is not None, "it to end")
        self.read()
        return self.process.returncode

    def resize(self, cols, rows):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, cols, 0, 0))

    def send(self, data):
        while data:
            data = data[os.write(self.master, data[:1024]) :]

    def read(self):
        """All the output so far."""
        for _ in range(256):
            if not select.select([self.master], [], [], 0)[0]:
                break
            self.output += os.read(self.master, 65536)
        queries = re.compile(b"|".join(b"(" + query + b")" for query in self.answers))
        for query in queries.finditer(self.output, self.answered):
            self.answered = query.end()
            self.send(list(self.answers.values())[query.lastindex - 1])
        return self.output

    def expect(self, data):
        until(lambda: data in self.read(), lambda: f"{data} in {self.output[-2000:]}")
