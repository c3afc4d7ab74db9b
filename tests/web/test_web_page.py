"""The page, as a person uses it."""

import base64
import hashlib
import os
import re

from site_case import Site, harness, png
from chromium import PHONE, Chromium
from harness import Case, SandboxCase, until
from terminals import Tmux

# WebDriver's numbers for them.
(
    RELEASE,
    TAB,
    ENTER,
    SHIFT,
    CTRL,
    ESC,
    PAGE_UP,
    UP,
) = "\ue000\ue004\ue007\ue008\ue009\ue00c\ue00e\ue013"
COPY = """
    const [type, encoded] = arguments;
    const bytes = Uint8Array.from(atob(encoded), (char) => char.charCodeAt(0));
    await navigator.clipboard.write([new ClipboardItem({[type]: new Blob([bytes], {type})})]);
"""
PASTE_TWICE = """
    const clipboardData = new DataTransfer();
    const bytes = Uint8Array.from(atob(arguments[0]), (char) => char.charCodeAt(0));
    clipboardData.items.add(new File([bytes], "a.png", {type: "image/png"}));
    for (let i = 0; i < 2; i++)
        document.activeElement.dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
"""
SPAN = """
    const span = [...document.querySelectorAll(".xterm-rows span")]
        .find((one) => one.textContent.trim() === arguments[0]);
    const {color, backgroundColor} = getComputedStyle(span);
    return {color, backgroundColor, left: span.getBoundingClientRect().left};
"""
ROWS = """
    return [...document.querySelectorAll(".xterm-rows > div")]
        .map((row) => row.textContent.replaceAll("\xa0", " ").trimEnd());
"""
FITS = """
    const [grid, stage] = [".xterm-screen", "#stage"]
        .map((selector) => document.querySelector(selector).getBoundingClientRect());
    return grid.right <= stage.right + 1 && grid.bottom <= stage.bottom + 1;
"""


class Page(Site):
    def browse(self):
        self.serve()
        self.page = Chromium(self)
        self.addCleanup(lambda: self.assertEqual(self.page.faults(), []))
        return self.page

    def copy(self, kind, data):
        rights = ["clipboardReadWrite", "clipboardSanitizedWrite"]
        self.page.devtools("Browser.grantPermissions", origin=self.url, permissions=rights)
        self.page.run(COPY, kind, base64.b64encode(data).decode())


class Journey(Page, SandboxCase):
    def sign_in_with_the_form(self, page):
        page.driver.get(f"{self.url}/?t=wrong")
        page.expect("#login-error", "not the token")
        page.element("#token").send_keys(self.token, ENTER)
        page.expect("#none", "No session is shared")
        self.assertEqual(page.run("return [document.cookie, location.href]"), ["", self.url + "/"])

    def start_a_sandbox(self, page):
        page.click("#new")
        page.element("[name=agent]").send_keys("shell")
        page.element("[name=name]").send_keys("bad name")
        page.element("[name=dir]").send_keys("PRO")
        until(lambda: page.texts(".offers li") == ["~/project"], "one folder on offer")
        page.keys(TAB)
        self.assertEqual(page.element("[name=dir]").get_property("value"), "~/project/")
        page.click("#launch-start")
        page.expect("#launch-error", "is not a name")
        page.element("[name=name]").send_keys(CTRL, "a", RELEASE, "box", ENTER)
        page.expect_screen("/workspace/project")
        self.assertTrue(self.sessions()["box"]["container"])

    def paste_an_image(self, page):
        self.copy("image/png", png())
        page.keys("echo ", CTRL, "v", RELEASE)
        page.expect("#status", "Pasted the image")
        page.keys(" >pasted\n")
        self.assertRegex(until(lambda: self.read("pasted"), "the path"), r"^/tmp/\S+\.png\n$")
        other = png() + bytes(999)
        page.keys("sha256sum ")
        page.run(PASTE_TWICE, base64.b64encode(other).decode())
        until(lambda: len(self.inside("box", "ls /tmp/*.png").split()) > 1, "the second image")
        page.expect("#status", "Pasted the image")
        page.keys("\n")
        page.expect_screen(hashlib.sha256(other).hexdigest())
        self.assertEqual(len(self.inside("box", "ls /tmp/*.png").split()), 2)

    def reconnect(self, page):
        self.end_web(self.web)
        page.expect("#link", "Reconnecting")
        page.expect("#offline", "does not answer")
        self.abx("server", "restart")
        self.type("box", "echo away$((5+5))")
        self.serve("--port", str(self.port))
        page.expect_screen("away10")
        page.expect_gone("#offline")
        self.abx("server", "restart")
        self.type("box", "echo back$((6+6))")
        page.expect_screen("back12")
        page.keys("echo again$((7+7))\n")
        page.expect_screen("again14")

    def test_from_signing_in_to_stopping(self):
        self.mock_world()
        page = self.browse()
        self.sign_in_with_the_form(page)
        self.start_a_sandbox(page)

        cockpit = Tmux(self, "abx-tui attach box")
        cockpit.expect("on the web")
        page.keys("echo browser$((1+1))\n")
        cockpit.expect("browser2")
        cockpit.type("echo cockpit$((2+2))")
        page.expect_screen("cockpit4")
        cockpit.prefix("d")

        self.paste_an_image(page)
        page.keys("wget -qO- http://a.test/\n")
        page.expect(".question", "reach a.test")
        page.click(".question [value=once]")
        page.expect_screen("hello from a.test")
        self.reconnect(page)

        page.click("#stop")
        page.click("#confirm-stop")
        page.expect("#none", "No session is shared")
        until(lambda: not self.sessions(), "it to go")
        (cookie,) = page.driver.get_cookies()
        copy = {"Authorization": None, "Cookie": f"{cookie['name']}={cookie['value']}"}
        self.api("GET", "sessions", headers=copy)
        page.click("#logout")
        page.expect("#login")
        until(lambda: not page.driver.get_cookies(), "the cookie to go")
        self.denied(401, "sign in", "GET", "sessions", headers=copy)


class Terminal(Page, Case):
    def test_colours_widths_titles_and_order(self):
        page = self.browse()
        markup = "<img src=x onerror=alert(1)>"
        self.host("hidden")
        play = self.player("a", "--web")
        self.abx("run", self.folder(markup), "--sandbox", "off", "--detach", "--web", "--", "cat")
        call = self.player("z", "--web")
        page.sign_in()
        self.assertEqual(page.run("return location.href"), self.url + "/")
        page.driver.get("about:blank")
        page.driver.get(f"{self.url}/#key=0123")
        page.open("a", "")
        play(f"\x1b]2;{markup}\x07\x1b[31mred \x1b[38;2;200;220;10;48;2;1;2;90mtrue\x1b[m\r\n")
        play("語👩‍💻e\u0301🇳🇴❤️ \x1b[32mone\x1b[m\r\n1234567890\x1b[33mtwo\x1b[m")
        page.expect_screen("two")
        self.assertEqual(page.run(SPAN, "red")["color"], "rgb(255, 122, 122)")
        true = page.run(SPAN, "true")
        self.assertEqual(
            (true["color"], true["backgroundColor"]), ("rgb(200, 220, 10)", "rgb(1, 2, 90)")
        )
        self.assertAlmostEqual(
            page.run(SPAN, "one")["left"], page.run(SPAN, "two")["left"], delta=3
        )

        call(f"\x1b]9;{markup}\x07")
        until(lambda: page.texts("#sessions .name")[0] == "z", "the one that waits to be first")
        for selector in "#subtitle", "#sessions .place", "#sessions .detail":
            page.expect(selector, markup)
        self.assertEqual(page.run("return document.querySelectorAll('[onerror]').length"), 0)
        self.assertEqual(len(page.texts("#sessions .unsandboxed")), 3)
        self.assertEqual(page.driver.title, "(1) a · abx-tui")

        self.abx("rename", "a", "b")
        until(lambda: page.driver.current_url.endswith("#/b"), "the address to follow")
        self.abx("web", "unshare", "b")
        page.expect("#welcome")
        until(lambda: "12345" not in page.run("return document.body.textContent"), "it to be wiped")

    def test_underscores_and_reverse_video_can_be_read(self):
        page = self.browse()
        play = self.player("a", "--web")
        play("\x1b[?25l\x1b[7mreverse\x1b[m")
        page.sign_in()
        page.open("a", "reverse")
        self.assertEqual(page.run(SPAN, "reverse")["color"], "rgb(0, 0, 0)")
        without = page.element("#stage").screenshot_as_png
        play("___")
        page.expect_screen("___")
        self.assertTrue(page.element("#stage").screenshot_as_png != without, "they are cut off")

    def test_keys_pastes_the_mouse_and_the_history(self):
        page = self.browse()
        lines = "".join(f"line {number}\r\n" for number in range(1, 301))
        play = self.player("a", "--web")
        play(lines + "\x1b[?2004h\x1b[>1u")
        page.sign_in()
        page.open("a", "line 300")
        self.copy("text/plain", b"one\ntwo")
        page.keys("é", SHIFT, ENTER, RELEASE, UP, CTRL, "c", "v", RELEASE)
        typed = "é\x1b[13;2u\x1b[A\x1b[99;5u\x1b[200~one\ntwo\x1b[201~".encode()
        self.expect_input("a", typed)

        wheel = {"type": "mouseWheel", "x": 700, "y": 300, "deltaX": 0}
        page.devtools("Input.dispatchMouseEvent", **wheel, deltaY=-100000)
        page.expect_screen("line 1\n")
        play("meanwhile")
        page.click("#live")
        page.expect_screen("meanwhile")
        page.click("#stage")
        page.keys(SHIFT, PAGE_UP)
        page.expect_screen("line 250")
        page.keys(ESC)
        page.expect_screen("meanwhile")

        play("\x1b[?1000;1006h mouse")
        page.expect_screen("mouse")
        page.click("#stage")
        page.devtools("Input.dispatchMouseEvent", **wheel, deltaY=-60)
        reports = rb"\x1b\[<0;(\d+;\d+)M\x1b\[<0;\1m\x1b\[<64;\d+;\d+M"
        until(
            lambda: re.fullmatch(re.escape(typed) + reports, self.read("a", binary=True)),
            lambda: f"the mouse in {self.read('a', binary=True)}",
        )

    def test_agents_screens_are_drawn_as_they_were(self):
        recordings = list(self.recordings())
        page = self.browse()
        page.resize(1000, 600)
        page.sign_in()
        for name, header, output, moments in recordings:
            moment = moments[len(moments) // 2]
            size = header["width"], header["height"]
            play = self.player(name, "--web", "--size", "{}x{}".format(*size))
            self.terminal(name, *size).expect("screen")
            page.open(name, "")
            play(output[: moment["bytes"]])
            lines = [line.replace("\xa0", " ").rstrip() for line in moment["lines"]]
            until(lambda: page.run(ROWS) == lines, lambda: f"{lines}, not {page.run(ROWS)}")

    def test_zoom_and_a_phone(self):
        page = self.browse()
        self.recorder("a", "\r\n" * 200, "--web", "--size", "30x10")
        page.sign_in()
        page.open("a", "ready")
        wide = until(lambda: (cols := self.size("a")[0]) > 100 and cols, "the window's size")
        page.click("#zoom-in")
        until(lambda: self.size("a")[0] < wide, "fewer columns")
        page.click("#zoom-fit")
        until(lambda: self.size("a")[0] == wide, "as many as before")

        page.resize(*PHONE)
        until(lambda: self.size("a")[0] < 60, "the phone's size")
        for kind, y in ("touchStart", 100), ("touchMove", 200), ("touchMove", 400), ("touchEnd", 0):
            points = [{"x": 50, "y": y}] if y else []
            page.devtools("Input.dispatchTouchEvent", type=kind, touchPoints=points)
        page.click("#live")
        cockpit = Tmux(self, "abx-tui attach a")
        cockpit.expect("ready")
        cockpit.text("1")
        self.expect_input("a", b"1")
        held = self.size("a")
        for key in "[data-key=Escape]", "[data-key=Tab]", "#ctrl":
            page.click(key)
        page.keys("cc")
        self.expect_input("a", b"1\x1b\t\x03c")
        self.assertEqual(self.size("a"), held)
        until(lambda: f"{held[0]}×" in page.run("return size.textContent"), "the larger grid")
        self.assertTrue(page.run(FITS))
        self.assertEqual(page.run("return document.documentElement.scrollWidth"), PHONE[0])
        for _ in range(3):
            page.click("#zoom-in")
        self.assertFalse(page.run(FITS))
        self.assertEqual(self.size("a"), held)
        page.click("#back")
        page.expect("#sessions .name", "a")

    def test_a_page_that_loads_during_a_fault_recovers(self):
        page = self.browse()
        self.host("a", "echo hello; exec cat", "--web")
        page.sign_in()
        page.open("a", "hello")
        page.devtools("Network.enable")
        self.addCleanup(page.devtools, "Network.setBlockedURLs", urls=[])
        page.devtools("Network.setBlockedURLs", urls=["*/api/*"])
        page.driver.refresh()
        page.expect("#offline", "does not answer")
        page.devtools("Network.setBlockedURLs", urls=[])
        page.expect_screen("hello")
        page.expect_gone("#offline")

    def test_signing_out_ends_every_tab(self):
        page = self.browse()
        self.host("a", "echo hello; exec cat", "--web")
        page.sign_in()
        page.open("a", "hello")
        first = page.driver.current_window_handle
        page.driver.switch_to.new_window("tab")
        try:
            page.driver.get(self.url)
            page.expect("#summary", "shared")
            page.click("#logout")
            page.expect("#login")
        finally:
            page.driver.close()
            page.driver.switch_to.window(first)
        page.expect("#login")
        self.assertEqual(page.driver.title, "abx-tui")

    def test_a_sign_out_that_is_not_heard_says_so_and_can_be_repeated(self):
        page = self.browse()
        page.sign_in()
        self.end_web(self.web)
        page.click("#logout")
        page.expect("#toasts", "Still signed in")
        self.serve("--port", str(self.port))
        page.click("#logout")
        page.expect("#login")
        self.assertEqual(len(os.listdir(f"{self.root}/abx/state/web-signed-out")), 1)

    def test_a_tab_follows_another_that_signs_in(self):
        page = self.browse()
        page.driver.get(self.url)
        page.expect("#login")
        first = page.driver.current_window_handle
        page.driver.switch_to.new_window("tab")
        try:
            page.sign_in()
        finally:
            page.driver.close()
            page.driver.switch_to.window(first)
        page.expect("#none", "No session is shared")

    def test_without_xterm_it_still_lists_and_stops(self):
        page = self.browse()
        self.host("a", "exec sh", "--web")
        self.use_copy_without_xterm()
        self.serve_again()
        page.sign_in()
        page.expect("#missing", "xterm.js is missing")
        page.click('a[href="#/a"]')
        page.click("#stop")
        page.click("#confirm-stop")
        page.expect("#none")


if __name__ == "__main__":
    harness.main()
