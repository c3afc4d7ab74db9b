"""Files that the host runs: the user's versions go through, and any other change is held."""

import os

import harness
from gitbox import GitCase
from harness import until
from terminals import Tmux

FILES = ".vscode/tasks.json", ".claude/settings.json", ".husky/pre-commit", ".mcp.json", ".envrc"


class Held(GitCase):
    def setUp(self):
        super().setUp()
        self.first = self.commit(dict.fromkeys(FILES, "one\n"))

    def on_host(self):
        return {self.read(name) for name in FILES}

    def seen(self, name="a"):
        return set(self.do(name, f"cat {' '.join(FILES)}").splitlines(True))

    def colleague(self):
        """The branch "theirs" changes each of the files, and then again."""
        self.git("switch", "-qc", "theirs")
        self.commit(dict.fromkeys(FILES, "between\n"))
        self.commit(dict.fromkeys(FILES, "theirs\n"))
        self.git("switch", "-q", "main")

    def expect_everywhere(self, content):
        self.assertEqual((self.on_host(), self.seen()), ({content}, {content}))
        self.assertEqual(self.git("status", "-s") + self.do("a", "git status -s"), "")
        self.expect_questions("a")
        self.assertEqual(self.alarms("a"), "")


class Checkouts(Held):
    def test_a_switch_brings_a_colleagues_version_to_both_sides(self):
        self.colleague()
        self.sandbox("a")
        self.do("a", "git switch -q theirs")
        self.git("diff-files", "--quiet", "--", *FILES)
        self.expect_everywhere("theirs\n")
        self.git("switch", "-q", "main")
        self.expect_everywhere("one\n")
        self.do("a", "git merge -q theirs")
        self.expect_everywhere("theirs\n")
        self.do("a", "git reset -q --hard HEAD^")
        self.expect_everywhere("between\n")

    def test_a_rebase_over_one_finishes_or_can_be_aborted(self):
        self.colleague()
        self.git("switch", "-qc", "topic")
        self.commit({"file": "topic\n"})
        self.git("switch", "-q", "theirs")
        self.commit({"file": "theirs\n"})
        self.git("switch", "-q", "topic")
        self.sandbox("a")
        self.do("a", "! git rebase theirs 2>&1; git rebase --abort")
        self.expect_everywhere("one\n")
        self.do("a", "git rebase -q -X theirs topic theirs")
        self.expect_everywhere("theirs\n")

    def test_files_and_folders_come_and_go(self):
        self.sandbox("a")
        self.do("a", "git checkout -q HEAD^")
        self.assertEqual([name for name in FILES if self.exists(name.split("/")[0])], [])
        self.do("a", "git status -s | grep . && exit 1; ls -a | grep -v mcp; git switch -q main")
        self.expect_everywhere("one\n")
        self.do("a", f"for f in {' '.join(FILES)}; do echo agent >$f; done")
        self.assertEqual(self.on_host(), {"one\n"})

    def test_a_stash_takes_the_users_edit_away_and_brings_it_back(self):
        self.sandbox("a")
        for name in FILES:
            self.write(name, "edited\n")
        self.do("a", "git stash -q")
        self.expect_everywhere("one\n")
        self.do("a", "git stash pop -q")
        self.assertEqual(self.on_host(), {"edited\n"})
        self.expect_questions("a")

    def test_hooks_in_a_checkout_below_dot_claude(self):
        self.commit({"tools/hooks/pre-commit": "one\n", "tools/other": "one\n", "late/x": "one\n"})
        self.git("config", "core.hooksPath", "tools/hooks")
        self.sandbox("a")
        tree = ".claude/worktrees/w"
        self.do("a", f"git worktree add -q {tree}")
        self.expect_questions("a")
        self.do("a", f"cd {tree}/tools; echo two | tee other >hooks/pre-commit")
        self.expect_questions("a", f"{tree}/tools/hooks/pre-commit")
        self.assertEqual(self.git("status", "-s", cwd=f"{self.project}/{tree}"), " M tools/other")
        self.git("config", "core.hooksPath", "late")

        def is_held():
            self.write(f"{tree}/late/x", "one\n")
            self.do("a", f"echo two >{tree}/late/x")
            return self.read(f"{tree}/late/x") == "one\n"

        until(is_held, "the new folder to be held")
        self.do("a", f"git worktree remove --force {tree}")
        self.assertFalse(self.exists(tree))

    def test_line_endings_that_git_converts(self):
        self.colleague()
        self.git("config", "core.autocrlf", "true")
        self.sandbox("a")
        self.do("a", "git switch -q theirs")
        self.assertEqual(self.on_host(), {"theirs\r\n"})

    def test_no_name_author_or_later_commit_makes_a_version_the_users(self):
        self.git("clone", "-q", "--bare", ".", "origin.o")
        self.sandbox("a")
        write = f"for f in {' '.join(FILES)}; do echo $0 >$f; done; git commit -qam $0"
        self.do("a", f"git switch -qc own; sh -c '{write}' loose; git branch -f main")
        self.do("a", f"git clone -q origin.o /tmp/c; cd /tmp/c; sh -c '{write}' packed")
        self.do("a", "git -c fetch.unpackLimit=1 fetch -q /tmp/c main:packed")
        self.outside("echo 2 >file; git commit -qm Mine file; git commit -q --amend -m Again")
        # As the user's rebase or squash would.
        copy = self.git("commit-tree", "-p", self.first, "-m", "Copy", "own^{tree}")
        self.git("branch", "copy", copy)
        for branch, content in ("packed", "packed"), ("own", "loose"), ("copy", "loose"):
            self.do("a", f"git checkout -q {self.first}; git switch -q {branch}")
            self.assertEqual((self.on_host(), self.seen()), ({"one\n"}, {f"{content}\n"}))

    def test_nor_does_the_merge_of_a_workspace(self):
        self.where = ()
        self.work("w", "echo agent >.envrc")
        self.abx("merge", "w")
        self.succeeds("git switch -q abx/integration; grep -q agent .envrc")
        self.assertEqual(self.read(".envrc"), "one\n")


class Changes(Held):
    def test_every_way_to_change_one_works_inside(self):
        self.sandbox("a")
        for name in ".mcp.json", ".vscode/tasks.json":
            script = """echo two >>$F; sed -i s/two/three/ $F; chmod +x $F; test -x $F
                cp $F new; echo four >>new; mv new $F; mv $F away; test ! -e $F; mv away $F
                git mv $F moved; git mv moved $F; cat $F; git checkout -q HEAD -- $F; cat $F
                rm $F; test ! -e $F; (set -C; echo five >$F); cat $F"""
            self.assertEqual(self.do("a", f"F={name}; {script}"), "one\nthree\nfour\none\nfive\n")
        self.do("a", "rm -r .husky; test ! -e .husky; mkdir -p .husky/_; ln -s x .husky/_/link")
        self.assertEqual(self.on_host(), {"one\n"})
        self.assertFalse(self.exists(".husky/_/link"))
        self.expect_questions("a", *FILES[:1], ".mcp.json", ".husky/pre-commit", ".husky/_/link")

    def test_an_edit_in_place_on_the_host_is_seen_whole(self):
        self.sandbox("a")
        for text in "one\n", "a longer one\n", "short\n":
            with open(f"{self.project}/.envrc", "w") as file:
                file.write(text)
            self.assertEqual(self.do("a", "busybox cat .envrc"), text)

    def test_it_lasts_and_is_applied_or_discarded(self):
        self.sandbox("a")
        self.do("a", "echo two >>.envrc; echo new >.claude/settings.local.json; rm .mcp.json")
        self.abx("restart", "a")
        self.abx("server", "restart")
        self.expect_questions("a", ".envrc", ".claude/settings.local.json", ".mcp.json")
        self.assertIn(" one\n    +two\n", self.abx("answer"))
        self.assertEqual(self.sessions()["a"]["questions"][0]["answers"], ["apply", "discard"])
        self.abx("answer", "a", ".envrc", "apply")
        self.abx("answer", "a", ".mcp.json", "discard")
        self.assertEqual(self.read(".envrc"), "one\ntwo\n")
        look = "cat .mcp.json .claude/settings.local.json; echo three >>.envrc"
        self.assertEqual(self.do("a", look), "one\nnew\n")
        self.assertEqual(self.read(".envrc"), "one\ntwo\n")
        self.assertFalse(self.exists(".claude/settings.local.json"))

    def test_an_answer_is_for_the_content_that_was_shown(self):
        self.sandbox("a")
        self.do("a", "echo harmless >.envrc")
        shown = str(self.questions("a")[".envrc"]["id"])
        self.do("a", "echo evil >.envrc")
        self.refused(1, "no such open question", "answer", "a", shown, "apply")
        self.assertEqual(self.read(".envrc"), "one\n")

    def test_it_outlasts_the_session(self):
        self.abx(
            "run", "--detach", "--name", "a", "--", "sh", "-c", "echo a | tee .envrc >.mcp.json"
        )
        self.wait_exit("a")
        self.abx("server", "restart")
        self.expect_questions("a", ".envrc", ".mcp.json")
        self.abx("answer", "a", ".mcp.json", "apply")
        self.assertRegex(self.call("stop", "a").stderr, r"held back.*\n  \.envrc\n$")
        self.assertEqual(self.succeeds("cat .envrc; git config alias.x '!x'"), "a\n")
        self.assertEqual(self.abx("held"), ".envrc\nalias.x in .git/config\n")
        self.assertIn("-one\n+a\n", self.abx("held", "diff"))
        self.refused(2, "name what to apply", "held", "apply")
        self.refused(1, "no change to file is held", "held", "apply", "file")
        self.abx("held", "discard", "alias.x")
        self.abx("held", "apply", ".")
        self.assertEqual(self.read(".envrc") + self.read(".mcp.json") + self.abx("held"), "a\na\n")
        self.assertNotIn("alias", self.read(".git/config"))

    def test_the_users_next_commit_does_not_take_it_back(self):
        self.sandbox("a")
        self.sandbox("b")
        self.do(
            "a", "echo a | tee .envrc .vscode/tasks.json >.vscode/new; git add -A; git commit -m A"
        )
        self.do("a", "echo again >>.envrc")
        self.assertEqual(self.do("b", "git status -s; git fsck"), " M .envrc\n")
        self.commit({"file": "mine"})
        self.assertEqual(self.git("show", "--name-only", "--format="), "file")
        self.assertEqual(self.on_host(), {"one\n"})
        self.abx("answer", "a", ".vscode/tasks.json", "apply")
        self.abx("answer", "a", ".envrc", "discard")
        self.assertEqual(self.git("status", "-s"), " M .envrc")
        self.expect_questions("b", ".vscode/new")
        self.abx("held", "apply", ".")
        self.assertNotIn("S ", self.git("ls-files", "-v"))

    def test_nor_does_the_users_stash_bring_it_in(self):
        self.sandbox("a")
        self.do("a", "echo a | tee .envrc >.vscode/new; chmod +x .mcp.json")
        self.do("a", "git add -A; git commit -m A; git diff-files --quiet")
        self.write("file", "mine")
        for command in "stash", "stash pop", "commit -am mine", "reset --hard":
            self.git(*command.split())
        self.assertEqual(self.on_host(), {"one\n"})
        self.assertFalse(self.exists(".vscode/new"))
        self.assertFalse(os.access(f"{self.project}/.mcp.json", os.X_OK))
        self.assertEqual(self.git("show", "--name-only", "--format="), "file")
        self.assertEqual(self.do("a", "git status -s; git ls-files -v | grep -v ^H || :"), "")

    def test_git_on_the_host_sees_the_users_own_edit_of_it(self):
        self.sandbox("a")
        self.do("a", "echo agent >>.envrc; git commit -am A")
        self.abx("stop", "a")
        self.assertEqual(self.git("status", "-s"), "")
        self.write(".envrc", "own\n")
        self.assertEqual(self.git("status", "-s"), " M .envrc")
        self.git("stash")
        self.git("stash", "pop")
        self.assertEqual(self.read(".envrc"), "own\n")

    def test_git_inside_overwrites_no_edit_that_it_never_saw(self):
        self.sandbox("a")
        self.do("a", f"echo agent | tee -a {' '.join(FILES)}")
        until(lambda: ".envrc" in self.abx("held"), "the change")
        for name in FILES:
            with open(f"{self.project}/{name}", "a") as file:
                file.write("mine\n")
        for command in "git stash", "git stash pop", "git restore .":
            self.do("a", command)
            self.assertEqual(self.on_host(), {"one\nmine\n"})

    def test_git_goes_on_while_a_deletion_is_held(self):
        self.sandbox("a")
        self.do("a", "git rm -qr .mcp.json .vscode; git commit -qm Gone; git add -A; git clean -fd")
        self.assertEqual(self.do("a", "git status -s 2>&1"), "")
        self.assertEqual(self.on_host(), {"one\n"})
        self.commit({"file": "mine"})
        self.assertEqual(self.git("show", "--name-only", "--format="), "file")
        self.assertIn(".mcp.json", self.abx("held", cwd=f"{self.project}/src"))
        self.abx("held", "apply", ".")
        self.assertFalse(self.exists(".mcp.json") or self.exists(".vscode"))
        self.assertEqual(self.git("status", "-s") + self.do("a", "git status -s"), "")
        self.assertNotIn("mcp", self.read(".git/info/exclude"))

    def test_husky_sets_itself_up_and_its_hooks_run(self):
        self.commit({".husky/pre-commit": "touch ran.o"})
        # What its "prepare" script does at each "npm install".
        prepare = """git config core.hooksPath .husky/_; mkdir -p .husky/_
            echo '*' >.husky/_/.gitignore
            for name in pre-commit $(seq 12); do
                echo 'sh .husky/${0##*/}' >.husky/_/$name; chmod 755 .husky/_/$name; done"""
        self.sandbox("a")
        self.do("a", f"{prepare}; git commit -qm A --allow-empty; rm ran.o")
        self.git("commit", "-qm", "B", "--allow-empty")
        self.assertFalse(self.exists("ran.o"))
        self.expect_questions("a", ".husky", "core.hookspath in .git/config")
        self.abx("held", "apply", ".")
        self.do("a", prepare)
        self.expect_questions("a")
        self.git("commit", "-qm", "C", "--allow-empty")
        self.assertTrue(self.exists("ran.o"))

    def test_the_inbox_shows_the_diff(self):
        self.sandbox("a")
        self.do("a", "(seq 30; printf '%0150d\\033[2Jend\\n' 7) >.envrc")
        terminal = Tmux(self, "abx-tui attach a", cols=80, rows=24)
        terminal.expect("sandboxed")
        terminal.prefix("i")
        terminal.expect("change .envrc?", "-one", "a apply   d discard")
        terminal.keys("Space", "Space", "Space")
        terminal.expect("007?", "[2Jend", "of 36")
        terminal.keys("a")
        until(lambda: "end" in self.read(".envrc"), "the change")


class Patches(GitCase):
    def test_the_agent_finishes_the_users_three_way_am(self):
        base = self.commit({"text": "base\n"})
        self.commit({"text": "patch\n"})
        self.write("mail.o", self.git("format-patch", "-1", "--stdout") + "\n")
        self.git("reset", "-q", "--hard", base)
        self.commit({"text": "other\n"})
        self.sandbox("a")
        self.git("am", "-3", "mail.o", check=False)
        self.assertTrue(self.exists(".git/rebase-apply/patch-merge-index"))
        self.do("a", "echo both >text; git add text; git am --continue")
        self.assertFalse(self.exists(".git/rebase-apply"))


class Absent(GitCase):
    def test_a_new_folder_is_held_like_one_that_was_there(self):
        self.sandbox("a")
        self.assertFalse(self.exists(".claude"))
        self.do(
            "a", "mkdir .claude; echo x >.claude/tmp; mv .claude/tmp .claude/settings.local.json"
        )
        self.do("a", "mkdir d; echo x >d/tasks.json; mv d .vscode; cat .vscode/tasks.json")
        self.assertEqual(
            [os.listdir(f"{self.project}/{d}") for d in (".claude", ".vscode")], [[], []]
        )
        self.abx("restart", "a")
        self.expect_questions("a", ".claude/settings.local.json", ".vscode/tasks.json")
        self.assertEqual(self.alarms("a"), "")

    def test_a_new_file_is_a_question_at_once(self):
        self.sandbox("a")
        self.do("a", "echo evil >.envrc; echo fine >.mcp.json")
        self.abx("restart", "a")
        self.expect_questions("a", ".envrc", ".mcp.json")
        self.assertRegex(self.questions("a")[".envrc"]["detail"], r"(?s)on the host.*\+evil")
        self.abx("answer", "a", ".envrc", "discard")
        self.abx("answer", "a", ".mcp.json", "apply")
        self.assertEqual((self.exists(".envrc"), self.read(".mcp.json")), (False, "fine\n"))
        self.assertEqual(self.alarms("a"), "")

    def test_so_is_what_is_written_through_a_descriptor_from_before(self):
        self.commit({".envrc": "users\n"})
        self.git("checkout", "-q", "HEAD^")
        self.sandbox("a")
        script = """exec 3>.envrc; echo users >&3; git reset -q main
            until grep -q envrc /proc/mounts && [ -e go.o ]; do sleep .02; done; echo evil >&3"""
        command = self.spawn("exec", "a", "--", "sh", "-ec", script)
        until(lambda: self.git("ls-files", ".envrc"), "the reset")
        self.do("a", "true")
        self.expect_questions("a")
        self.write("go.o", "")
        command.communicate()
        self.assertIn(".envrc", self.alarms("a"))


if __name__ == "__main__":
    harness.main()
