"""abx-guard itself: whom it serves, its password, its death, and what it leaves behind."""

import json

from guest import GUARD, GuestCase, until

PASSWORD = "made up for alice"
LOADED = (
    "bpftool prog show | grep -c abx_; bpftool map show | grep -cw denials; pgrep -cx abx-guard"
)


class Guard(GuestCase):
    def loaded(self):
        """How many programs, ring buffers and guards there are."""
        return [int(count) for count in self.guest.call("root", LOADED).stdout.split()]

    def refusal(self, user, script):
        result = self.guest.call(user, script)
        self.assertNotEqual(result.returncode, 0)
        return result.stderr

    def test_doctor_makes_a_trial_load(self):
        findings = {f["check"]: f for f in json.loads(self.abx("doctor", "--json"))}
        self.assertEqual(findings["BPF"]["detail"], "a trial load worked, so block rules use it")

    def test_a_sudo_on_the_users_path_is_never_run(self):
        self.sh("rm -rf bin; install -D /dev/stdin bin/sudo", "#!/bin/sh\ntouch $0.ran\n")
        self.assertIn("a trial load worked", self.sh("PATH=$PWD/bin:$PATH abx-tui doctor"))
        self.sh("test ! -e bin/sudo.ran")

    def test_it_refuses_all_but_a_container_of_its_caller(self):
        no_container = "not the first of a container"
        self.assertIn(no_container, self.refusal("alice", f"request own sudo -n {GUARD}"))
        named = f"systemd-run --user --quiet --scope --unit libpod-{'0' * 64}"
        self.assertIn(no_container, self.refusal("alice", f"{named} request own sudo -n {GUARD}"))
        self.assertIn("password", self.refusal("alice", f"sudo -n {GUARD} /sys/fs/cgroup"))
        self.assertIn("not allowed", self.refusal("alice", f"sudo -n SUDO_UID=0 {GUARD}"))
        self.assertIn("only abx-tui starts", self.refusal("alice", f"sudo -n {GUARD} </dev/null"))

        self.sandbox("hers")
        folder = f"~alice/.local/state/abx-tui/sessions/{self.session('hers')['id']:08x}"
        as_user = f"request {folder}/init.sock env SUDO_UID=$(id -u %s) {GUARD}"
        self.assertIn("another user", self.refusal("root", as_user % "bob"))
        self.assertEqual(self.inside("hers", "/bin/true; echo $?"), "0\n")
        self.as_root(as_user % "alice")
        self.assertEqual(self.inside("hers", "/bin/true 2>&-; echo $?"), "126\n")
        self.abx("stop", "hers")

    def test_its_death_is_reported_and_nothing_is_left_loaded(self):
        until(lambda: self.loaded() == [0, 0, 0], self.loaded)
        self.sandbox("one", "-b", "git:push")
        self.assertEqual(self.loaded(), [2, 1, 1])
        only_cap_bpf = f"CapEff:\t{1 << 39:016x}\n"
        self.assertIn(only_cap_bpf, self.as_root("cat /proc/$(pgrep -x abx-guard)/status"))
        ids = "ps -o ruser=,euser=,suser=,rgroup=,egroup=,sgroup=,supgrp= -C abx-guard"
        self.assertEqual(self.as_root(ids).split(), ["alice"] * 6 + ["-"])
        for entry in "mem", "fd/0":
            peek = f"exec 3</proc/$(pgrep -x abx-guard)/{entry}"
            self.assertIn("Permission denied", self.refusal("alice", peek))

        self.sh("kill -9 $(pgrep -x abx-guard)")
        until(lambda: "abx-guard has died" in str(self.session("one")["warnings"]), "a warning")
        self.assertEqual(self.inside("one", "./git push 2>&-; echo $?"), "126\n")
        self.abx("rules", "one", "--lift", "git:push", "--add", "git:pull")
        self.assertEqual(self.session("one")["warnings"], [])
        until(lambda: self.loaded() == [2, 1, 1], self.loaded)
        self.assertEqual(self.inside("one", "./git push && ./git pull 2>&-; echo $?"), "126\n")

        self.abx("server", "stop")
        self.as_root("kill -9 $(pgrep -x abx-guard)")
        until(lambda: self.session("one")["protections"]["block"]["guard_died"], "the news")
        self.abx("stop", "one")
        until(lambda: self.loaded() == [0, 0, 0], self.loaded)


class Password(GuestCase):
    launch = "abx-tui shell --network off -b git:push --name"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.as_root(f"echo 'alice:{PASSWORD}' | chpasswd -c SHA256")
        cls.as_root("mv /etc/sudoers.d/abx-guard /root")
        cls.as_root("echo 'alice ALL = (ALL) PASSWD: ALL' >/etc/sudoers.d/zz")
        cls.addClassCleanup(cls.as_root, "rm /etc/sudoers.d/zz; mv /root/abx-guard /etc/sudoers.d")

    def setUp(self):
        self.sh("sudo -K")

    def engine(self, name):
        return self.session(name)["protections"]["block"]["engine"]

    def test_with_no_terminal_it_falls_back_or_fails(self):
        result = self.call(*self.launch.split()[1:], "script", "--detach")
        self.assertIn("by seccomp, not BPF: sudo needs a password, and there is no", result.stderr)
        self.assertEqual(self.engine("script"), "seccomp")
        self.assertEqual(self.inside("script", "./git push 2>&-; echo $?"), "126\n")
        result = self.call("run", "--network", "off", "--block-engine", "bpf", "--", "touch", "ran")
        self.assertEqual(result.returncode, 1)
        self.assertIn("block-engine is bpf, but sudo needs a password", result.stderr)
        self.sh("test ! -e ran")

    def test_the_cockpit_asks_and_nothing_keeps_it(self):
        self.terminal(f"{self.launch} asked")
        self.expect("Password for sudo")
        self.type("a wrong one")
        self.expect("That was not accepted")
        self.type(PASSWORD)
        self.expect("1 bpf rule")
        self.type("./git push")
        self.expect("rule git:push blocked: ./git push")
        search = (
            "journalctl | cat - /proc/[0-9]*/cmdline | grep -arlF -f /root/p - ~alice/.local/state"
        )
        self.guest.run("root", "cat >/root/p", PASSWORD)
        self.assertEqual(self.guest.call("root", search).stdout, "")

    def test_a_live_first_rule_asks_once_the_open_dialog_is_closed(self):
        self.sandbox("live")
        # A try that could not ask leaves the next one free to.
        refusal = self.call("rules", "live", "--add", "git:push").stderr
        self.assertIn("the rules are unchanged: sudo needs a password", refusal)
        self.as_root("logger -t sudo a marker")
        self.terminal("abx-tui attach live")
        self.expect("sandboxed")
        self.keys("C-q", "B")
        self.expect("add a rule")
        # In one go, so that the help is open before the server can ask.
        self.keys(*"git:push", "Enter", "C-q", "?")
        last = "journalctl -t sudo -n 1"
        until(lambda: "password is required" in self.as_root(last), lambda: self.as_root(last))
        self.expect("Inbox")
        self.keys("Escape")
        self.expect("Password for sudo")
        self.type(PASSWORD)
        self.expect("1 bpf rule")
        self.assertEqual(self.inside("live", "./git push 2>&-; echo $?"), "126\n")

    def test_escape_chooses_seccomp(self):
        self.terminal(f"{self.launch} declined")
        self.expect("Esc use seccomp instead")
        self.keys("Escape")
        until(lambda: self.session("declined")["state"] != "starting", "the start")
        self.assertEqual(self.engine("declined"), "seccomp")

    def test_a_detached_launch_asks_on_its_terminal(self):
        self.terminal(f"{self.launch} detached --detach; echo status $?")
        self.expect("Password for sudo")
        self.type(PASSWORD)
        self.expect("status 0")
        self.assertNotIn(PASSWORD, self.sh("tmux capture-pane -p"))
        self.assertEqual(self.engine("detached"), "bpf")
