"""The BPF engine, as a user with rootless podman and the sudoers line meets it."""

import errno
import itertools
import json
import os
import random
import shlex

from guest import GuestCase, until

CASES = os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "rules", "cases.txt")
SHELL_CANNOT_RUN = 126


def expand(word):
    if "^" in word:
        return [word[0] * int(word.split("^")[1])]
    return [word.split("*")[0]] * int(word.split("*")[1]) if "*" in word else [word]


def stage(how, command):
    """Shell lines that make the files for a case of the table, and reach them."""
    name, *args = [word for pattern in command.split() for word in expand(pattern)]
    path, lines = name, [f"ln ../probe {name}"]
    if how == "script":
        lines = [f"echo '#!/bin/sh' >{name}; chmod +x {name}"]
    elif how == "applet":
        lines = [f"ln -s ../probe {name}"]
    elif how == "argv0":
        path, lines = "../probe", []
    elif how == "symlink":
        path, lines = "other", lines + [f"ln -s {name} other"]
    elif how == "interpreter":
        script = f'echo "#! $PWD/{name} {args.pop(0)} " >other; chmod +x other'
        path, lines = "other", lines + [script]
    first = name if how in ("path", "argv0") else "other"
    call = ["env", name] if how == "env" else ["../probe", "--via", how, path, first]
    return "\n".join([*lines, "PATH=$PWD:$PATH " + shlex.join(call + args)])


class Table(GuestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.sandbox("table", "--block-engine", "bpf")

    def test_the_table_of_cases(self):
        with open(CASES) as file:
            lines = [line.strip() for line in file if line.strip() and line[0] != "#"]
        cases = sorted(([part.strip() for part in line.split("|")] for line in lines), key=rule_of)
        script, expected = "", ""
        for rule, group in itertools.groupby(cases, rule_of):
            script += f"abx-tui rules table --add '{rule}' >/dev/null\n"
            script += "abx-tui exec table -- sh -s <<'END'\n"
            for verdict, _, how, command in group:
                label, denied = f"{rule} | {how} | {command}", errno.EPERM
                script += f"(cd $(mktemp -d case.XXXXXX)\n{stage(how, command)}) 2>&-\n"
                script += f'echo "{label}: $?"\n'
                code = 0 if verdict == "run" else SHELL_CANNOT_RUN if how == "env" else denied
                expected += f"{label}: {code}\n"
            script += f"END\nabx-tui rules table --lift '{rule}' >/dev/null\n"
        self.assertGreater(len(cases), 70)
        self.assertEqual(self.sh("sh -s", script), expected)

    def test_both_engines_agree_on_random_commands(self):
        dice = random.Random(6)
        words = "a b c +x - -- -r -f -rf -fvr -r1f -abcd --no-x --k --k=a --k=a=b --kk k=".split()
        words += ["-" + "r" * 62 + "f", "-" + "r" * 63 + "f", "--" + "k" * 62 + "=", ""]
        rules = ["p0:a", "p1:a b", "p2:-rf", "p3:a --k", "p4:--k=a", "p5:b -f a", "p6:-abcd --"]
        self.sandbox("peer", "--block-engine", "seccomp", *(f"--block-cmd={r}" for r in rules))
        self.abx("rules", "table", *(f"--add={rule}" for rule in rules))
        script = "exec 2>&-\n"
        for _ in range(400):
            name = f"p{dice.randrange(len(rules))}" + dice.choice(["", "", "", "-a"])
            command = shlex.join([name, *dice.choices(words, k=dice.randrange(6))])
            script += f'./probe --via argv0 probe {command}; echo $? "{command}"\n'
        outcome = self.inside("table", script)
        self.assertEqual(outcome, self.inside("peer", script))
        self.assertIn(sum(line[0] == "1" for line in outcome.splitlines()), range(40, 360))


def rule_of(case):
    return case[1]


class Engine(GuestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.sandbox("one", "-b", "git:push")
        cls.sandbox("two")

    def push(self, name, how="path"):
        return int(self.inside(name, f"./probe --via {how} git git push 2>&-; echo $?"))

    def denials(self, name="one"):
        return [(d["rule"], d["command"]) for d in json.loads(self.abx("denials", name, "--json"))]

    def test_the_engine_is_named_and_there_is_no_filter(self):
        session = self.session("one")
        self.assertEqual(
            (session["protections"]["block"]["engine"], session["warnings"]), ("bpf", [])
        )
        look = "grep Seccomp_filters /proc/self/status"
        self.assertEqual(self.inside("one", look), self.inside("two", look))

    def test_the_first_instruction_is_bound(self):
        result = self.call("run", "--network", "off", "-b", "git:push", "--", "./git", "push")
        self.assertEqual(result.returncode, 1)
        self.assertIn("does a block rule name it", result.stderr)

    def test_nothing_gets_through_the_argv_race(self):
        self.assertRegex(self.inside("one", "./probe --race 1000 git status push"), "^0 ran")
        # The same race does reach the blocked command where no rule stops it.
        self.assertRegex(self.inside("two", "./probe --race 100 git status push"), "^[1-9]")

    def test_nor_through_a_race_for_a_script(self):
        self.sh("""mkdir -p s; printf '#!/bin/sh\\n[ $1 != push ] || exit 200\\n' >s/git""")
        self.sh("chmod +x s/git")
        self.assertRegex(self.inside("one", "./probe --race 200 s/git status push"), "^0 ran")
        self.assertRegex(self.inside("two", "./probe --race 100 s/git status push"), "^[1-9]")

    def test_the_host_and_another_sandbox_are_unaffected(self):
        self.assertEqual((self.push("one"), self.push("two")), (errno.EPERM, 0))
        self.sh("setpriv --no-new-privs ./git push")

    def test_every_way_to_call_is_bound(self):
        for how in ("i386", "i386-at", "thread", "hidden"):
            self.assertEqual(self.push("one", how), errno.EPERM, how)
        self.inside("one", "./probe --via i386 git git status && ./probe --via hidden git git")
        container = self.session("one")["container"]
        self.assertEqual(self.sh(f"podman exec {container} sh -c './git push; echo $?'"), "126\n")

    def test_a_denial_is_logged_and_explained(self):
        self.type_in("one", "./git push 'a b'")
        told = 'blocked by the user\'s rule "git:push"'
        self.abx("wait", "one", "--text", told, "--timeout", "60")
        until(lambda: ("git:push", "./git push 'a b'") in self.denials(), self.denials)

    def type_in(self, name, line):
        self.abx("send", name, line, "--key", "Enter")

    def test_a_first_rule_is_added_live_and_a_flood_is_counted(self):
        self.sandbox("late")
        self.assertEqual(self.push("late"), 0)
        self.assertIn("engine  bpf", self.abx("rules", "late", "--add", "git:push"))
        self.assertEqual(self.push("late"), errno.EPERM)
        # While the guard reads nothing, the ring buffer overflows.
        self.as_root("pkill -STOP -n -x abx-guard")
        self.inside("late", "./probe --repeat 299 git push")
        self.as_root("pkill -CONT -n -x abx-guard")

        def total():
            log = json.loads(self.abx("denials", "late", "--json"))
            return sum(d["tries"] if d["rule"] else int(d["command"][1:].split()[0]) for d in log)

        until(lambda: total() == 300, total)
        self.abx("rules", "late", "--lift", "git:push")
        self.assertEqual(self.push("late"), 0)

    def test_rules_outlast_the_server(self):
        container = self.session("one")["container"]
        self.sh(f"kill -9 {json.loads(self.abx('server', 'status', '--json'))['pid']}")
        away = f"podman exec {container} sh -c './git push away; echo $?'"
        self.assertEqual(self.sh(away), "126\n")
        until(lambda: ("git:push", "./git push away") in self.denials(), self.denials)
        self.abx("rules", "one", "--add", "git:pull")
        self.assertEqual(self.inside("one", "./git pull 2>&-; echo $?"), "126\n")
        self.assertEqual(self.session("one")["warnings"], [])


class Asks(GuestCase):
    def test_a_command_is_held_beside_bpf_and_a_restart_keeps_both(self):
        policy = "~/.config/abx-tui/policy.yaml"
        self.sh(f"install -D /dev/stdin {policy} -m 600", 'ask: ["git:pull"]\n')
        self.addCleanup(self.sh, f"rm {policy}")
        self.sandbox("both")
        self.abx("rules", "both", "--add", "git:push")
        self.abx("restart", "both")
        self.assertEqual(self.session("both")["protections"]["block"]["engine"], "bpf")
        # The filter alone would lose some of these.
        self.assertRegex(self.inside("both", "./probe --race 200 git status push"), "^0 ran")
        self.abx("send", "both", "./git pull; echo status $?", "--key", "Enter")
        until(lambda: self.session("both")["questions"], "a question")
        self.abx("answer", "both", "once")
        self.abx("wait", "both", "--text", "status 0", "--timeout", "60")
