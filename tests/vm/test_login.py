"""Real logouts and a real reboot."""

import json
import pathlib
import shlex

from guest import GuestCase, until

LOGIND = """
    mkdir -p /etc/systemd/logind.conf.d && cd /etc/systemd/logind.conf.d
    printf '[Login]\\nKillUserProcesses=%s\\nUserStopDelaySec=0\\n' >test.conf
    systemctl restart systemd-logind
"""
# Each start adds a line, and shows how many there have been.
COUNTER = "echo >>starts-$0; echo start $(wc -l <starts-$0) of $0; exec sh"
LINGER = "loginctl enable-linger bob"
SAMPLES = pathlib.Path(__file__).resolve().parents[1] / "endurance/samples"


class Login(GuestCase):
    user = "bob"

    def machine(self, kills, lingers):
        self.guest.log_out("bob")
        self.as_root(LOGIND % ("yes" if kills else "no"))
        self.as_root(f"loginctl {'en' if lingers else 'dis'}able-linger bob")
        self.sh("rm -f starts-*")
        self.addCleanup(self.as_root, LINGER)
        self.addCleanup(self.as_root, LOGIND % "no")
        self.addCleanup(self.clean_up)

    def start(self, name, *options):
        """Returns what it warns of."""
        result = self.call(
            "run", "--detach", "--name", name, *options, "--", "sh", "-c", COUNTER, name
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stderr

    def processes(self, names="abx-tui|abx-init|abx-egress|abx-guard|conmon"):
        """Bob's, each with its unit. The guard is root's, in one of his scopes."""
        script = f"""for pid in $(pgrep -x '{names}'); do
            echo $pid $(cat /proc/$pid/comm /proc/$pid/cgroup); done"""
        lines = [line.split() for line in self.as_root(script).splitlines()]
        return {int(words[0]): tuple(words[1:]) for words in lines if "user-1001" in words[-1]}

    def log_out(self):
        """Returns the login's state, once logind has done with it what it does."""
        login = self.sh("echo $XDG_SESSION_ID").strip()
        self.guest.log_out("bob")

        def state():
            found = self.as_root(f"loginctl show-session {login} -P State 2>&- || echo gone")
            return found.strip() in ("gone", "closing") and found.strip()

        until(state, "the logout")
        return state

    def expect_answer(self, name, word):
        self.abx("send", name, f"echo {word}-$0", "--key", "Enter")
        self.abx("wait", name, "--text", f"{word}-sh", "--timeout", "120")

    def status(self):
        self.abx("list")
        return json.loads(self.abx("server", "status", "--json"))

    def test_with_lingering_everything_outlives_a_logout_and_the_servers_unit(self):
        self.machine(kills=True, lingers=True)
        self.assertEqual(self.start("host", "--sandbox=off"), "")
        self.start("box", "-b", "nc:", "--block-engine=bpf")
        before = self.processes()
        names = {name for name, _ in before.values()}
        self.assertEqual(names, {"abx-tui", "abx-init", "abx-egress", "abx-guard", "conmon"})
        state = self.log_out()
        until(lambda: state() == "gone", "logind to kill what is left of the login")
        self.assertEqual(self.processes(), before)

        server = self.status()["pid"]
        self.sh(f"systemctl --user stop {before[server][1].rsplit('/', 1)[1]}")
        lasting = self.processes("abx-init|abx-egress|abx-guard|conmon")
        self.assertEqual(lasting, {pid: p for pid, p in before.items() if p[0] != "abx-tui"})

        def main_pid():
            return int(self.sh("systemctl --user show -P MainPID abx-tui"))

        def expect_unit():
            pid = self.status()["pid"]
            self.assertEqual(main_pid(), pid)
            return pid

        server = self.status()["pid"]
        self.sh("systemctl --user start abx-tui")
        until(lambda: server not in self.processes("abx-tui"), "the unit to take over")
        servers = {expect_unit()}
        self.start("late", "--sandbox=off")
        for end in (
            "abx-tui server restart",
            "systemctl --user restart abx-tui",
            "systemctl --user kill --signal=KILL abx-tui",
        ):
            self.sh(end)
            until(lambda: main_pid() not in {0, *servers}, f"a server after {end}")
            servers.add(expect_unit())
        self.assertEqual(len(servers), 4)
        self.sh("systemctl --user stop abx-tui")
        for name in "host", "box", "late":
            self.expect_answer(name, "alive")
        self.assertLessEqual(lasting.items(), self.processes().items())
        self.assertEqual(main_pid(), 0)

        claims = {path.read_text() for path in SAMPLES.glob("*/unit.json")}
        self.assertTrue(claims)
        for claim in claims:
            server = self.status()["pid"]
            self.abx("server", "stop")
            until(lambda: server not in self.processes("abx-tui"), "the server to end")
            self.sh(f"printf %s {shlex.quote(claim)} >~/.local/state/abx-tui/run/unit.json")
            expect_unit()
            self.sh("systemctl --user stop abx-tui")

    def test_without_lingering_a_logind_that_kills_nothing_still_ends_nothing(self):
        self.machine(kills=False, lingers=False)
        self.start("host", "--sandbox=off")
        before = self.processes()
        state = self.log_out()
        until(lambda: not self.processes("sshd"), "the login's own processes to go")
        self.assertEqual((state(), self.processes()), ("closing", before))
        self.expect_answer("host", "alive")
        self.clean_up()
        until(lambda: state() == "gone", "the old login to be let go")

    def test_without_lingering_it_warns_and_then_offers_what_the_logout_ended(self):
        self.machine(kills=True, lingers=False)
        self.assertIn(LINGER, self.start("host", "--sandbox=off"))
        self.start("box", "--network=off")
        self.sh("rm -f ~/.local/state/abx-tui/linger-told")
        self.sh("LANG=C.UTF-8 tmux new -d -x 120 -y 30 'abx-tui; sh'")
        self.expect("Before you log out", LINGER)
        self.keys("Enter", "C-q", "d")
        self.expect("Detached, but a logout can end")
        self.log_out()
        until(lambda: "user@1001" not in self.as_root("systemctl list-units"), "bob's systemd")
        self.assertEqual(self.processes(), {})
        self.assertEqual([self.session(n)["interrupted"] for n in ("host", "box")], ["logout"] * 2)
        self.assertEqual(self.abx("resume", "--all"), "host\nbox\n")
        for name in "host", "box":
            self.abx("wait", name, "--text", "start 2", "--timeout", "120")
            self.assertIn("start 1", self.abx("capture", name, "--history"))

    def test_a_reboot(self):
        self.machine(kills=True, lingers=True)
        self.start("host", "--sandbox=off")
        self.start("box")
        self.terminal("abx-tui attach host box")
        self.expect("start 1 of host", "start 1 of box")
        self.guest.reboot()
        self.assertEqual([self.session(n)["interrupted"] for n in ("host", "box")], ["reboot"] * 2)
        self.sh("LANG=C.UTF-8 tmux new -d -x 120 -y 30 abx-tui")
        self.expect("Resume sessions", "start 1 of host", "start 1 of box")
        self.keys("a")
        self.expect("start 2 of host", "start 2 of box")
        self.assertIn("start 1", self.abx("capture", "box", "--history"))
