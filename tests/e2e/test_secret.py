"""abx-tui secret, on a headless machine and with a real gnome-keyring on a bus of its own."""

import json
import os
import signal
import subprocess

import harness
from harness import find, require, until
from terminals import Tmux

VALUE = "canary-value-0123456789"
BUS = """<busconfig><type>session</type><listen>unix:path={path}</listen>
<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
</policy></busconfig>"""


class SecretCase(harness.Case):
    def setUp(self):
        super().setUp()
        # Never the bus or the keyrings of whoever runs the tests.
        self.env.pop("DBUS_SESSION_BUS_ADDRESS", None)
        self.env.pop("XDG_DATA_HOME", None)
        self.env["XDG_RUNTIME_DIR"] = self.folder("runtime")
        self.file = f"{self.root}/abx/config/secrets.json"

    def store(self, name="MY_KEY", value=VALUE, *options, **more):
        result = self.call("secret", "set", name, *options, input=value, **more)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stderr

    def stores(self, **options):
        rows = json.loads(self.abx("secret", "list", "--json", **options))
        return {row["name"]: row["store"] for row in rows}

    def launch(self, name="MY_KEY"):
        return ("run", "--sandbox", "off", "--allow-key", name, "--", "sh", "-c", f"echo ${name}")

    def files_with(self, text):
        paths = [os.path.join(top, name) for top, _, names in os.walk(self.root) for name in names]
        return [path for path in paths if os.path.isfile(path) and text in self.read(path)]


class Headless(SecretCase):
    def test_the_value_goes_in_a_private_file_and_to_launches(self):
        self.assertIn(f"unencrypted in the private file {self.file}", self.store())
        self.assertEqual(os.stat(self.file).st_mode & 0o777, 0o600)
        self.assertEqual(json.loads(self.read(self.file))["version"], 1)
        self.assertEqual(self.abx("secret", "list").split(), ["MY_KEY", "private", "file"])
        self.assertEqual(self.abx(*self.launch()), VALUE + "\n")
        self.assertEqual(self.files_with(VALUE), [self.file])
        self.assertEqual(self.abx("run", "--sandbox", "off", "--", "env").count(VALUE), 0)

        self.abx("secret", "rm", "MY_KEY")
        self.assertEqual((self.stores(), self.files_with(VALUE)), ({}, []))
        self.refused(1, "there is no secret MY_KEY", "secret", "rm", "MY_KEY")

    def test_the_environment_wins_and_that_is_said(self):
        env = {"MY_KEY": "outer"}
        self.assertIn("also set in the environment", self.store(env=env))
        self.assertIn("overridden by environment", self.abx("secret", "list", env=env))
        self.assertEqual(self.abx(*self.launch(), env=env), "outer\n")
        self.assertEqual(self.abx(*self.launch(), env={"MY_KEY": ""}), VALUE + "\n")

    def test_a_value_reads_the_same_however_it_was_saved(self):
        for saved in (f"\ufeff {VALUE}\t\r\n\r\n", f"\n{VALUE}\n"):
            self.store(value=saved)
            self.assertEqual(json.loads(self.read(self.file))["secrets"]["MY_KEY"]["value"], VALUE)

    def test_bad_input_changes_nothing_and_is_not_repeated(self):
        self.store()
        before = self.read(self.file)
        for value, why in ((" \n", "empty"), ("a\nb", "one line"), ("a" * 8001, "8000 bytes")):
            self.refused(1, why, "secret", "set", "MY_KEY", input=value)
        for words in (["MY_KEY", VALUE], [f"MY_KEY={VALUE}"], [VALUE]):
            result = self.call("secret", "set", *words, input="other")
            self.assertEqual((result.returncode, result.stderr.count(VALUE)), (2, 0))
        self.assertEqual(self.read(self.file), before)

    def test_a_file_that_cannot_be_read_is_not_overwritten(self):
        for content, why in (("{", "is damaged"), ('{"version": 2}', "newer abx-tui")):
            self.write(self.file, content)
            self.refused(1, why, "secret", "set", "MY_KEY", input=VALUE)
            self.assertEqual(self.read(self.file), content)
            self.assertIn(why, self.call(*self.launch()).stderr)

    def test_commands_at_once_lose_nothing(self):
        names = [f"KEY_{n}" for n in range(8)]
        commands = [self.spawn("secret", "set", name, stdin=subprocess.PIPE) for name in names]
        for command in commands:
            command.stdin.write(VALUE.encode())
            command.stdin.close()
        for command in commands:
            with command:
                self.assertEqual(command.wait(), 0)
        self.assertEqual(list(self.stores()), names)

    def test_the_prompt_shows_nothing_and_gives_the_echo_back(self):
        terminal = Tmux(self, "abx-tui secret set MY_KEY")
        terminal.expect("Value of MY_KEY")
        terminal.type(VALUE)
        self.assertNotIn(VALUE, terminal.expect("unencrypted"))
        terminal.type("abx-tui secret set OTHER")
        terminal.expect("Value of OTHER")
        terminal.keys("half", "C-c")
        until(lambda: terminal.variable("pane_current_command") == "sh", "the shell")
        terminal.type("stty -a | grep -o '.echo ' | tr ' ' _")
        terminal.expect("_echo_")
        self.assertEqual(self.stores(), {"MY_KEY": "file"})
        self.assertEqual(self.abx(*self.launch()), VALUE + "\n")


class Keyring(SecretCase):
    def setUp(self):
        for program in ("dbus-run-session", "dbus-send", "gnome-keyring-daemon", "secret-tool"):
            require(find(program), f"{program} is not installed")
        super().setUp()
        settings = self.write(f"{self.root}/bus.conf", BUS.format(path=f"{self.root}/bus"))
        hold = ("sh", "-c", "echo $DBUS_SESSION_BUS_ADDRESS; exec cat")
        bus = self.background("dbus-run-session", "--config-file", settings, "--", *hold)
        self.addCleanup(bus.communicate)
        self.env["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()

    def background(self, *command):
        pipes = {"stdin": -1, "stdout": -1, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, env=self.env, text=True, **pipes)

    def has_service(self):
        ask = "dbus-send --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames"
        return b"org.freedesktop.secrets" in subprocess.check_output(ask.split(), env=self.env)

    def start_keyring(self, unlock=True):
        options = ["--foreground", "--components=secrets", *["--unlock"] * unlock]
        daemon = self.background("gnome-keyring-daemon", *options)
        self.addCleanup(self.stop_keyring, daemon)
        daemon.stdin.write("a password" * unlock)
        daemon.stdin.close()
        until(self.has_service, "the keyring")
        until(lambda: os.path.exists(f"{self.home}/.local/share/keyrings/login.keyring"), "a file")
        return daemon

    def stop_keyring(self, daemon):
        with daemon:
            daemon.kill()
        until(lambda: not self.has_service(), "the keyring to leave the bus")

    def items(self):
        search = ["secret-tool", "search", "--all", "application", "abx-tui"]
        return subprocess.run(search, env=self.env, capture_output=True, text=True).stdout

    def test_the_value_is_in_no_file_and_each_home_has_its_own(self):
        self.start_keyring()
        other = {"ABX_HOME": f"{self.root}/other"}
        self.assertIn("kept in the system's secret store", self.store())
        self.assertEqual(self.stores(env=other), {})
        self.store(value="another", env=other)
        self.assertEqual(self.stores(), {"MY_KEY": "system"})
        self.assertEqual(self.abx(*self.launch()), VALUE + "\n")
        self.assertEqual(self.files_with(VALUE), [])

        self.abx("secret", "rm", "MY_KEY", env=other)
        self.assertEqual((self.items().count(VALUE), self.items().count("another")), (1, 0))
        self.store("MY_KEY", "filed", "--file")
        self.assertEqual((self.items(), self.stores()), ("", {"MY_KEY": "file"}))

    def test_a_locked_store_stops_only_what_needs_it(self):
        daemon = self.start_keyring()
        self.store()
        self.stop_keyring(daemon)
        self.start_keyring(unlock=False)
        self.refused(1, "unlock the store", *self.launch())
        self.refused(1, "unlock the store", "run", "--secret", "MY_KEY=a.test", "--", "true")
        self.assertEqual(self.abx(*self.launch("UNSET")), "\n")
        self.refused(1, "add --file", "secret", "set", "B", input="b", env={"DISPLAY": ":none"})
        self.assertIn("may remain", self.call("secret", "rm", "MY_KEY").stderr)
        self.assertEqual(self.stores(), {})

    def test_a_store_that_hangs_is_given_up(self):
        daemon = self.start_keyring()
        self.store()
        daemon.send_signal(signal.SIGSTOP)
        self.assertEqual(self.stores(), {"MY_KEY": "system"})
        self.refused(1, "did not finish within 5 s", *self.launch())

    def test_a_desktop_with_no_store_gets_the_file(self):
        self.assertIn("private file", self.store(env={"DISPLAY": ":none"}))


if __name__ == "__main__":
    harness.main()
