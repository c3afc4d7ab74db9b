"""What setup.sh does for the browser, with stand-ins for the build, npm and systemd."""

import os
import shutil

from site_case import harness

SOURCE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "../..")
RECORD = '#!/bin/sh\necho "${0##*/} $*" >>"$HOME/calls"\n'
SYSTEMCTL = '[ "$2" != cat ] || echo "ExecStart=\\"$HOME/own/bin/abx-tui\\""\n'


class Setup(harness.Case):
    def setUp(self):
        super().setUp()
        for name in "setup.sh", "backend/web/package.json":
            shutil.copy(f"{SOURCE}/{name}", self.write(name, ""))
        for name in "configure", "build/abx-tui", "../own/bin/abx-tui":
            self.write(name, RECORD, 0o755)
        for name in "make", "sudo", "apt-get", "apt-cache", "podman":
            self.write(f"../bin/{name}", RECORD, 0o755)
        self.write("../bin/npm", RECORD + "exit 1\n", 0o755)
        self.write("../bin/systemctl", RECORD + SYSTEMCTL, 0o755)
        self.env["PATH"] = f"{self.home}/bin:{harness.SYSTEM_PATH}"
        self.program = f"{self.project}/setup.sh"

    def calls(self, *args):
        self.write("../calls", "")
        self.abx(*args)
        return self.read("../calls")

    def test_only_the_first_run_and_web_wait_for_npm(self):
        self.assertIn("npm ci", self.calls("run", "list"))
        self.assertNotIn("npm", self.calls("run", "list"))
        self.assertRegex(self.calls("run", "web"), "(?s)npm ci.*abx-tui web")

    def test_a_failed_fetch_stops_no_install(self):
        self.assertRegex(self.calls("install"), "(?s)npm ci --ignore-scripts.*make .* install")
        self.assertNotIn("npm", self.calls("install", "--no-web"))

    def test_only_this_prefixs_units_are_touched(self):
        calls = self.calls("install", "--with-web", "--prefix", "~/own")
        self.assertIn("try-restart abx-tui-web.service", calls)
        self.assertIn(f"enable --now {self.home}/own/share/systemd/user/abx-tui-web.service", calls)
        calls = self.calls("uninstall", "--prefix", "~/own")
        for unit in "abx-tui-web", "abx-tui":
            self.assertIn(f"disable --now {unit}.service", calls)
        self.write("../other/bin/abx-tui", RECORD, 0o755)
        for verb in "install", "uninstall":
            self.assertNotRegex(self.calls(verb, "--prefix", "~/other"), "restart|enable|disable")

    def test_state_that_cannot_be_deleted_stops_no_uninstall(self):
        self.folder("abx/state")
        self.write("../own/bin/abx-tui", "#!/bin/sh\necho []\n", 0o755)
        self.write("../bin/rm", '#!/bin/sh\n[ "$1" != -rf ]\n', 0o755)
        calls = self.calls("uninstall", "--yes", "--prefix", "~/own")
        self.assertRegex(calls, "(?s)podman unshare rm -rf .*/abx/state\n.*make .* uninstall")


if __name__ == "__main__":
    harness.main()
