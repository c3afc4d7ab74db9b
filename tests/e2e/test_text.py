"""Scrolling, searching, copying and pasting images."""

import os

from harness import Case, SandboxCase, main, until
from terminals import Tmux

URL = "https://example.test/" + "long/" * 12 + "end"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4096


class Copying(Case):
    def setUp(self):
        super().setUp()
        self.host("one", f"seq -f 'line %g' 300; echo see {URL} now; exec cat", "--size=40x10")
        self.host("two", "seq -f 'neighbour %g' 300; exec cat", "--size=40x10")
        self.wait_text("one", "now")
        self.wait_text("two", "300")

    def attach(self, **options):
        tmux = Tmux(self, "abx-tui attach one two", 81, 12, **options)
        tmux.expect("line 300", "neighbour 300")
        return tmux

    def test_vi_keys_search_as_they_are_typed_and_copy(self):
        tmux = self.attach()
        tmux.prefix("[", "?", *"line 15")
        tmux.expect_screen(
            """
 one  ○ idle <1m            UNSANDBOXED │ two  ○ idle <1m            UNSANDBOXED
line 154                                │neighbour 292
line 155                                │neighbour 293
line 156                                │neighbour 294
line 157                                │neighbour 295
line 158                                │neighbour 296
line 159                                │neighbour 297
line 160                                │neighbour 298
line 161                                │neighbour 299
line 162                                │neighbour 300
line 163                                │
 COPY  search up: line 15                                                159/304"""
        )
        tmux.keys("0", "Enter", "w", "v", "j", "e", "y")
        tmux.expect_clipboard("150\nline 151")
        tmux.expect("line 300", "Copied 12 bytes")

    def test_emacs_keys(self):
        tmux = self.attach(env={"EDITOR": "emacs"})
        tmux.prefix("[", "M-<", "C-n", "C-e", "C-Space", "C-n", "M-w")
        tmux.expect_clipboard("2\nline 3")

    def test_the_wheel_scrolls_and_typing_returns(self):
        tmux = self.attach()
        tmux.text("\x1b[<64;5;5M" * 10)
        tmux.expect("line 265", "SCROLL", "neighbour 300")
        tmux.text("typed")
        tmux.expect("line 300", "typed")

    def test_a_selection_stays_in_its_pane_and_a_wrapped_address_is_whole(self):
        tmux = self.attach()
        x, y = tmux.locate("line 299")
        tmux.drag((x, y), (60, y), (70, y + 1))
        tmux.expect_clipboard("line 299\nline 300")
        x, y = tmux.locate("example")
        tmux.text(f"\x1b[<0;{x};{y + 1}M\x1b[<0;{x};{y + 1}m" * 2)
        tmux.expect_clipboard(URL)

    def test_the_desktops_own_tool_is_used_too(self):
        self.write("bin/wl-copy", f"#!/bin/sh\ncat >{self.project}/copied\n", 0o755)
        tmux = self.attach(
            env={"WAYLAND_DISPLAY": "mock", "PATH": f"{self.project}/bin:{self.env['PATH']}"}
        )
        tmux.prefix("[", "g", "V", "y")
        self.expect_input("copied", b"line 1")

    def test_search_over_all_sessions_goes_to_the_line(self):
        tmux = self.attach()
        tmux.prefix("/", *"r 12")
        tmux.expect("neighbour 129")
        self.type("two", "neighbour 12, later")
        self.wait_text("two", "later\n.*later")
        tmux.keys("Down", "Down", "Enter", "V", "y")
        tmux.expect_clipboard("neighbour 127")

    def test_history_opens_in_the_editor_and_leaves_no_file(self):
        self.write(
            "edit", f'#!/bin/sh\ncp "$2" {self.project}/seen; echo "editing $1"; read x\n', 0o755
        )
        tmux = self.attach(env={"EDITOR": f"{self.project}/edit --flag"})
        tmux.prefix("E")
        tmux.expect("editing --flag")
        self.assertRegex(self.read("seen"), f"^line 1\n(.*\n){{299}}see {URL} now\n")
        tmux.keys("Enter")
        tmux.expect("line 300", "neighbour 300")
        self.assertEqual(os.listdir(f"{self.root}/abx/run"), ["server.sock"])


class Images(SandboxCase):
    def setUp(self):
        super().setUp()
        self.abx(
            "run", "-n", "--detach", "--name=one", "--", "sh", "-c", "stty raw; exec cat >typed"
        )

    def delivered(self):
        path = until(lambda: self.read("typed"), "the path")
        self.assertRegex(path, r"^/tmp/abx-image-[0-9a-f]{16}\.png$")
        self.assertFalse(os.path.exists(path))
        return self.abx("exec", "one", "--", "cat", path, input=b"")

    def test_an_image_lands_in_the_sandbox_and_its_path_is_typed_once(self):
        self.refused(1, "is not a PNG", "send", "one", "--image", self.write("a.png", "<svg/>"))
        self.refused(1, "limit of 10 MB", "send", "one", "--image", self.write("b.png", PNG * 10))
        self.abx("send", "one", "--image", "-", input=PNG)
        self.assertTrue(self.delivered() == PNG)

    def test_the_clipboards_image_by_one_key(self):
        self.write("bin/wl-paste", f"#!/bin/sh\nexec cat {self.write('a.png', PNG)}\n", 0o755)
        env = {"WAYLAND_DISPLAY": "mock", "PATH": f"{self.project}/bin:{self.env['PATH']}"}
        tmux = Tmux(self, "abx-tui", env=env)
        tmux.expect("sandboxed")
        tmux.prefix("v")
        self.assertTrue(self.delivered() == PNG)


if __name__ == "__main__":
    main()
