"""The questions about protected files: which are asked, how long they last, and their answers."""

import os
import time

import harness
from gitbox import GitCase
from harness import until
from terminals import Tmux

NEW = "opencode.json"


class OnTheHost(GitCase):
    def create(self, script=f"echo x >{NEW}"):
        self.sandbox("a")
        self.do("a", script)
        self.expect_questions("a", NEW)

    def test_the_question_says_so(self):
        self.create()
        question = self.questions("a")[NEW]
        self.assertEqual(question["text"], f"on the host already: keep {NEW}?")
        self.assertIn('"apply" keeps it, and "discard" moves it', question["detail"])
        self.do("a", f"echo y >{NEW}")
        self.assertRegex(self.abx("held", "diff"), r"later version.*\n\+y\n")

    def test_it_outlasts_the_session(self):
        self.succeeds(f"echo x | tee .envrc .mcp.json >{NEW}")
        self.abx("server", "restart")
        listed = [f"{name} (on the host already)" for name in (".envrc", ".mcp.json", NEW)]
        self.assertEqual(self.abx("held").splitlines(), listed)
        self.assertRegex(self.abx("held", "diff", NEW), r"(?s)on the host already.*\n\+x\n")
        self.abx("held", "discard", ".envrc")
        self.abx("held", "apply", ".mcp.json")
        self.assertEqual((self.exists(".envrc"), self.read(".mcp.json")), (False, "x\n"))
        self.sandbox("a")
        self.expect_questions("a", NEW)
        self.abx("stop", "a")
        self.sandbox("b")
        self.expect_questions("b", NEW)
        self.abx("answer", "b", NEW, "discard")
        self.assertEqual((self.exists(NEW), self.abx("held")), (False, ""))

    def test_one_answer_counts_for_every_sandbox(self):
        self.create()
        self.sandbox("b")
        self.do("b", "echo x >.envrc")
        self.expect_questions("b", NEW, ".envrc")
        self.abx("held", "apply", NEW)
        self.abx("held", "discard", ".envrc")
        for name in "a", "b":
            self.expect_questions(name)
        self.write(NEW, "mine\n")
        for name in "a", "b":
            self.assertEqual(self.do(name, f"grep . {NEW}; test ! -e .envrc"), "mine\n")
            self.assertEqual(self.alarms(name), "", name)

    def test_it_ends_when_the_file_goes_or_becomes_the_users(self):
        self.succeeds(f"echo x | tee .envrc >{NEW}")
        self.assertEqual(len(self.abx("held").splitlines()), 2)
        os.remove(f"{self.project}/.envrc")
        self.commit({})
        self.assertEqual(self.abx("held"), "")
        self.write(".envrc", "mine\n")
        self.assertEqual(self.abx("held"), "")

    def test_a_checkout_in_the_next_session_does_not_make_it_the_users(self):
        self.git("switch", "-qc", "other")
        self.commit({NEW: "mine\n"})
        self.git("switch", "-q", "main")
        self.succeeds(f"echo x >{NEW}")
        self.sandbox("a")
        self.do("a", f"git checkout -q other -- {NEW}")
        self.assertEqual(self.read(NEW), "mine\n")
        self.do("a", f"echo x >{NEW}; git add {NEW}")
        self.assertEqual(self.read(NEW), "mine\n")

    def test_nor_does_the_users_commit_of_what_the_sandbox_staged(self):
        self.create(f"echo x >{NEW}; git add {NEW}")
        self.commit({"file": "mine\n"})
        self.assertIn(NEW, self.abx("held"))


class Inbox(GitCase):
    def test_it_moves_on_after_an_answer_but_not_under_a_held_key(self):
        names = ".envrc", ".mcp.json", NEW
        self.commit(dict.fromkeys(names, "one\n"))
        self.sandbox("a")
        self.do("a", f"for f in {' '.join(names)}; do echo new$f >$f; done")
        self.expect_questions("a", *names)
        terminal = Tmux(self, "abx-tui attach a", cols=80, rows=24)
        terminal.expect("sandboxed")
        terminal.prefix("i")
        terminal.expect("+new.envrc", "a apply")
        until(lambda: terminal.keys("a") or "+new.mcp.json" in terminal.screen(), terminal.screen)
        held_until = time.monotonic() + 2
        while time.monotonic() < held_until:
            terminal.keys("a")
        terminal.expect("+new.mcp.json", "a apply   d discard")
        terminal.keys("d")
        terminal.expect(f"+new{NEW}")
        self.expect_questions("a", NEW)
        self.assertEqual([self.read(name) for name in names], ["new.envrc\n", "one\n", "one\n"])


class Needless(GitCase):
    def test_a_submodule_gets_back_the_address_that_it_had(self):
        self.add_submodule("lib")
        url = self.git("config", "submodule.lib.url")
        self.sandbox("a")
        self.do("a", "git submodule deinit -q lib")
        self.assertNotIn("submodule", self.read(".git/config"))
        self.do("a", "git config submodule.lib.url /other")
        self.expect_questions("a", "submodule.lib in .git/config")
        self.do("a", "git config --unset submodule.lib.url; git submodule update -q --init")
        self.expect_questions("a")
        self.assertEqual(self.git("config", "submodule.lib.url"), url)
        # Once the user has removed it, it is theirs to bring back.
        self.git("config", "--unset", "submodule.lib.url")
        self.do("a", "git submodule -q init")
        self.expect_questions("a", "submodule.lib in .git/config")

    def test_another_version_of_git_lfs_rewords_its_hooks(self):
        def hook(say, text, command="git lfs pre-push"):
            check = f'command -v git-lfs >/dev/null 2>&1 || {{ {say} "{text}"; exit 2; }}'
            return f'#!/bin/sh\n{check}\n{command} "$@"\n'

        path, printf = ".git/hooks/pre-push", r'printf >&2 "\n%s\n\n"'
        old = hook("echo >&2", r"\nThis repository is configured for 'git-lfs'.\n")
        self.write(path, old)
        self.sandbox("a")
        for new, subjects in (
            (hook(printf, "Remove the 'pre-push' file (set by 'core.hookspath'; see)."), ()),
            (hook(printf, "$(evil)"), (path,)),
            (hook(printf, '"; evil; "'), (path,)),
            (hook(printf, "Remove it.", "evil"), (path,)),
            (hook(printf, "Remove it.") + "evil\n", (path,)),
        ):
            self.write("hook.o", new)
            self.assertEqual(self.do("a", f"cat hook.o >{path}; cat {path}"), new)
            self.expect_questions("a", *subjects)
            self.assertEqual(self.read(path), old)


if __name__ == "__main__":
    harness.main()
