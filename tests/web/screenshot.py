"""Makes docs/web.png, and with a folder as its argument more pictures there.

    ABX_PROGRAM=build/abx-tui python3 tests/web/screenshot.py [FOLDER]
"""

import os
import sys

from site_case import Site, harness
from chromium import PHONE, Chromium
from harness import SandboxCase

DOCS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "../../docs")
MORE = sys.argv.pop() if len(sys.argv) > 1 else None
DIFF = """\
\x1b[1mdiff --git a/src/login.js b/src/login.js\x1b[m
\x1b[36m@@ -12,7 +12,8 @@\x1b[m export function afterLogin(request) {
   const next = request.query.next;
\x1b[31m-  return redirect(next);\x1b[m
\x1b[32m+  const local = next?.startsWith("/") && !next.startsWith("//");\x1b[m
\x1b[32m+  return redirect(local ? next : "/");\x1b[m
 }
"""


class Pictures(Site, SandboxCase):
    def start(self, name, folder, command):
        self.folder(f"home/{folder}")
        self.api("POST", "sessions", {"name": name, "dir": folder, "command": command})

    def shoot(self, page, name):
        if MORE:
            page.driver.save_screenshot(f"{MORE}/{name}.png")

    def test_pictures(self):
        self.mock_world()
        self.serve()
        self.write("../shop/login.diff", DIFF)
        self.start("login", "shop", "exec sh")
        self.start("docs", "handbook", "exec sh")
        self.start("deps", "api", "wget -q http://registry.example.com/; exec sh")
        page = Chromium(self)
        dark = [{"name": "prefers-color-scheme", "value": "dark"}]
        page.devtools("Emulation.setEmulatedMedia", features=dark)
        page.resize(1100, 520)
        page.driver.get(self.url)
        page.expect("#login")
        self.shoot(page, "login")
        page.sign_in()
        page.open("login", "/workspace/shop")
        page.keys("cat login.diff\n")
        page.expect_screen("redirect(local")
        page.expect(".question")
        page.driver.save_screenshot(f"{DOCS}/web.png")

        page.resize(1100, 760)
        page.devtools("Emulation.setEmulatedMedia", features=[])
        page.click("#new")
        page.click("[name=dir]")
        page.expect(".offers li")
        self.shoot(page, "launch")
        page.run("document.querySelectorAll('#launch details').forEach((d) => (d.open = true))")
        page.devtools("Emulation.setEmulatedMedia", features=dark)
        page.resize(*PHONE)
        page.click("[name=name]")
        self.shoot(page, "phone-launch")
        page.click("#launch-cancel")
        harness.until(lambda: self.size("login")[0] < 60, "the phone's size")
        page.keys("clear; cat login.diff; echo $((6*7))\n")
        page.expect_screen("42")
        self.shoot(page, "phone-terminal")
        page.click("#back")
        self.shoot(page, "phone-list")
        page.open("deps", "")
        page.expect("#asks .question")
        self.shoot(page, "phone-question")
        self.assertEqual(page.faults(), [])


if __name__ == "__main__":
    harness.main()
