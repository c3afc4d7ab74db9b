"""The questions about protected files: which are asked, how long they last, and their answers."""

import os

import harness
from gitbox import GitCase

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


if __name__ == "__main__":
    harness.main()
