"""Block rules from the command line and the cockpit, and commands that ask. tests/vm has BPF."""

import json
import os
import signal

from harness import Case, SandboxCase, main, until
from terminals import Tmux


class Rules(Case):
    def denials(self):
        return [(d["rule"], d["command"]) for d in json.loads(self.abx("denials", "one", "--json"))]

    def runs(self, *command):
        return self.call("exec", "one", "--", *command).returncode == 0

    def test_rules_are_edited_and_a_restart_keeps_the_edit(self):
        self.host("one", "exec sh", "-b", "date:")
        edited = self.abx("rules", "one", "--add", "uname:-a", "--lift", "date:")
        self.assertEqual(edited, "engine  seccomp\nrule    uname:-a\n")
        self.assertEqual((self.runs("date"), self.runs("uname", "-a")), (True, False))
        self.refused(2, "a colon must follow", "rules", "one", "--add", "date")
        self.refused(1, "one has no rule date:", "rules", "one", "--lift", "date:")
        self.refused(2, "at most 64", "rules", "one", *(f"--add=p{i}:" for i in range(64)))
        self.abx("restart", "one")
        self.assertEqual(self.abx("rules", "one"), edited)

    def test_stray_spaces_make_no_other_rule(self):
        self.host("one", "exec sh", "-b", " date : -u ", "-b", "date:-u")
        self.assertFalse(self.runs("date", "-u"))
        self.assertEqual(self.abx("rules", "one", "--add", "date: -u").count("rule"), 1)
        self.assertEqual(self.abx("rules", "one", "--lift", "date:-u"), "engine  seccomp\n")
        self.assertTrue(self.runs("date", "-u"))

    def test_without_bpf_a_first_rule_needs_a_restart_and_a_demand_is_refused(self):
        self.host("one")
        self.refused(1, "needs a restart", "rules", "one", "--add", "date:")
        launch = ("run", "--sandbox", "off", "--block-engine", "bpf", "--", "touch", "ran")
        self.refused(1, "block-engine is bpf, but it binds only a sandbox", *launch)
        self.assertEqual(os.listdir(self.project), [])

    def test_the_log_outlasts_the_server_and_the_session_and_is_bounded(self):
        self.host("one", "read line", "-b", "date:")
        self.runs("date", "+a b\033")
        until(lambda: self.denials() == [("date:", "date '+a b?'")], self.denials)
        self.abx("server", "restart")
        self.assertRegex(self.abx("denials", "one"), r"^[-\d]+ [:\d]+  date: +date '\+a b\?'\n$")

        log = f"{self.state}/sessions/{self.sessions()['one']['id']:08x}/denials"
        old = {"version": 1, "rule": "old:", "command": "x" * 700}
        self.write(log, ("\n" + json.dumps(old)) * 585 + '\n{"cut sho')
        for word in "first", "second":
            self.runs("date", word)
        self.type("one", "")
        self.wait_exit("one")
        self.assertEqual(self.denials()[-2:], [("date:", "date first"), ("date:", "date second")])
        tries = [d["tries"] for d in json.loads(self.abx("denials", "one", "--json"))]
        self.assertEqual(tries, [197, 1, 1])
        self.assertLess(os.path.getsize(log), 1000, "a full file is set aside")

    def test_the_cockpit_lifts_a_rule_but_not_a_policys(self):
        self.write(f"{self.root}/abx/config/policy.yaml", 'block: ["uname:"]\n')
        self.host("one", "exec sh", "-b", "date:")
        tmux = Tmux(self, "abx-tui attach one")
        tmux.expect("2 seccomp rules")
        tmux.type("uname -s; date -u")
        tmux.expect("rule date: blocked: date -u")
        tmux.prefix("X")
        tmux.expect("enforced by seccomp", "uname -s", "by policy")
        tmux.keys("l")
        tmux.expect("lifted")
        self.assertTrue(self.runs("date"))
        tmux.keys("Down", "l")
        tmux.expect("comes from a policy")
        self.assertFalse(self.runs("uname"))

    def test_a_denial_in_another_pane_says_to_go_there_first(self):
        self.host("one", "exec sh", "-b", "date:")
        self.host("two", "exec sh", "-b", "date:")
        tmux = Tmux(self, "abx-tui attach one two")
        tmux.expect("1 seccomp rule")
        self.type("two", "date")
        tmux.expect("two: rule date: blocked: date  (go there, then Ctrl+Q X to lift)")
        self.type("one", "date")
        tmux.expect("one: rule date: blocked: date  (Ctrl+Q X to lift)")


class Asks(SandboxCase):
    def setUp(self):
        super().setUp()
        self.write(f"{self.root}/abx/config/policy.yaml", 'ask: ["touch:"]\n')

    def questions(self):
        return [question["subject"] for question in self.sessions()["one"]["questions"]]

    def await_questions(self, *subjects):
        until(lambda: self.questions() == list(subjects), self.questions)

    def test_a_command_waits_for_its_answer_through_a_crash_of_the_server(self):
        self.sandbox("one", "-b", "touch:never")
        self.type("one", "/bin/touch yes; /bin/touch no; echo status $?; /bin/touch never")
        self.await_questions("/bin/touch yes")
        self.assertEqual(self.sessions()["one"]["state"], "blocked")
        self.assertEqual(self.inside("one", "/bin/ls"), "")
        os.kill(self.server_pid(), signal.SIGKILL)
        until(lambda: self.call("answer", "one", "once").returncode == 0, "the question")
        self.await_questions("/bin/touch no")
        self.abx("answer", "one", "deny")
        self.wait_text("one", "refused by the user(?s).*status 126.*blocked by the user's rule")
        self.assertEqual((os.listdir(self.project), self.questions()), (["yes"], []))

    def test_the_first_command_and_an_exec_are_held_and_a_dead_caller_is_forgotten(self):
        self.abx("run", "-n", "--detach", "--name", "one", "--", "touch", "first")
        self.await_questions("touch first")
        second = self.spawn("exec", "one", "--", "touch", "second")
        self.await_questions("touch first", "touch second")
        second.kill()
        second.communicate()
        self.await_questions("touch first")
        self.abx("answer", "one", "deny")
        self.assertEqual((self.wait_exit("one"), os.listdir(self.project)), (126, []))

    def test_one_refusal_covers_a_search_of_the_path(self):
        self.write(f"{self.root}/abx/config/policy.yaml", 'ask: ["deploy:"]\n')
        self.write("deploy", "#!/bin/sh\n")
        os.chmod(f"{self.project}/deploy", 0o755)
        self.sandbox("one")
        # As with /usr/bin and /bin, the shell finds it twice.
        search = "PATH=$PWD:$PWD/. deploy; echo status $?"
        self.type("one", search)
        self.await_questions("deploy")
        self.abx("answer", "one", "deny")
        self.wait_text("one", "status 126")
        self.type("one", search)
        self.await_questions("deploy")
        self.abx("answer", "one", "once")
        self.wait_text("one", "status 0")

    def test_a_question_says_how_much_of_its_command_is_not_shown(self):
        self.sandbox("one")
        self.type("one", "/bin/touch $(printf %01000d 0)")
        self.await_questions(f"/bin/touch {'0' * 639}... (and 361 bytes that are not shown)")

    def test_questions_are_bounded(self):
        self.sandbox("one")
        self.type("one", "for i in $(seq 33); do /bin/touch $i & done")
        self.wait_text("one", "too many already wait")
        until(lambda: len(self.questions()) == 32, self.questions)


class Landlock(SandboxCase):
    def test_it_is_reported_and_ordinary_writes_work(self):
        self.sandbox("one", "--dir", self.folder("home/other"))
        if not self.sessions()["one"]["protections"]["landlock"]["enforced"]:
            self.skipTest("this kernel or podman's seccomp profile has no Landlock 2")
        script = "for d in . ../other ~ /tmp /var/tmp /dev/shm; do mkdir $d/a && echo >$d/f &&"
        script += (
            " ln $d/f $d/a && : >$d/f && rm -r $d/a $d/f || exit; done; echo sh >/proc/$$/comm"
        )
        self.inside("one", script)


if __name__ == "__main__":
    main()
