"""The page in a real, headless Chromium."""

import atexit
import functools
import os
import shutil
import tempfile

from site_case import harness
from harness import find, require, until

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
except ImportError:
    webdriver = None

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server"
)
WATCH_POLICY = """
    window.violations = [];
    addEventListener("securitypolicyviolation", (e) => violations.push(e.violatedDirective));
"""
DESKTOP, PHONE = (1280, 760), (390, 760)


@functools.cache
def start_driver():
    """One for all tests, since a start takes seconds. Each test's port is an origin of its own."""
    program = find("chromium") or find("chromium-browser")
    require(program and find("chromedriver"), "chromium or chromedriver is not installed")
    require(webdriver, "this python3 has no selenium")
    home = tempfile.mkdtemp(prefix="abx-chromium-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    options = webdriver.ChromeOptions()
    options.binary_location = program
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in *FLAGS.split(), *as_root, f"--user-data-dir={home}/profile":
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    env = {"PATH": harness.SYSTEM_PATH, "HOME": home, "TMPDIR": home}
    driver = webdriver.Chrome(service=Service(find("chromedriver"), env=env), options=options)
    atexit.register(driver.quit)
    driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": WATCH_POLICY})
    driver.execute_cdp_cmd("Emulation.setFocusEmulationEnabled", {"enabled": True})
    return driver


class Chromium:
    def __init__(self, case):
        require(not case.api("GET", "options")["missing"], "xterm.js has not been fetched")
        self.case = case
        self.driver = start_driver()
        case.addCleanup(self.driver.get, "about:blank")
        self.devtools("Network.clearBrowserCookies")
        self.devtools("Storage.clearDataForOrigin", origin=case.url, storageTypes="local_storage")
        self.resize(*DESKTOP)
        self.log()

    def devtools(self, command, **parameters):
        return self.driver.execute_cdp_cmd(command, parameters)

    def resize(self, width, height, scale=1):
        touch = width < 600
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": touch}
        self.devtools("Emulation.setDeviceMetricsOverride", **metrics)
        self.devtools("Emulation.setTouchEmulationEnabled", enabled=touch)

    def sign_in(self):
        self.driver.get(f"{self.case.url}/?t={self.case.token}")
        self.expect("#summary", "shared")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        """Of those that show."""
        return self.run(
            """return [...document.querySelectorAll(arguments[0])]
                .filter((element) => element.checkVisibility({visibilityProperty: true}))
                .map((element) => element.innerText.replaceAll("\\xa0", " "))""",
            selector,
        )

    def expect(self, selector, text=""):
        def look():
            return any(text in one for one in self.texts(selector))

        until(look, lambda: f"{text!r} in {selector}, on:\n{self.texts('body')[0]}\n{self.log()}")

    def expect_gone(self, selector):
        until(lambda: not self.texts(selector), f"{selector} to go")

    def expect_screen(self, text):
        self.expect(".xterm-rows", text)

    def element(self, selector):
        self.expect(selector)
        found = self.driver.find_elements("css selector", selector)
        return next(element for element in found if element.is_displayed())

    def click(self, selector):
        self.element(selector).click()

    def open(self, name, text):
        self.click(f'a[href="#/{name}"]')
        self.expect_screen(text)

    def keys(self, *keys):
        """To whatever has the focus."""
        self.driver.switch_to.active_element.send_keys(*keys)

    def log(self):
        return [
            entry
            for entry in self.driver.get_log("browser")
            if entry["source"] != "network" and entry["level"] == "SEVERE"
        ]

    def faults(self):
        """Violations of the content security policy, and scripts' errors."""
        return self.run("return violations") + self.log()
