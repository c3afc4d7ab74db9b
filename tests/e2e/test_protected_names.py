"""Ordinary commands on protected paths and below them: each works, or is refused and says why."""

import harness
from gitbox import GitCase

TREE = ".claude/worktrees/a"


class Names(GitCase):
    def setUp(self):
        super().setUp()
        self.commit(dict.fromkeys([".envrc", ".vscode/settings.json", ".claude/x"], "one\n"))


class WorkTrees(Names):
    def test_the_host_can_run_a_script_that_was_just_written(self):
        self.sandbox("a")
        self.do("a", f"mkdir -p {TREE}; cd {TREE}; echo '#!/bin/sh' >run; chmod +x run; ./run")
        self.outside(f"{TREE}/run")
        self.do("a", f"echo 'touch ran' >>{TREE}/run")
        self.outside(f"{TREE}/run; test -e ran")

    def test_a_file_that_is_open_can_be_written_whatever_its_mode(self):
        self.write(f"{TREE}/users", "one\n")
        self.outside(f"chmod 444 file {TREE}/users")
        self.sandbox("a")
        self.do("a", f"cp file {TREE}; cd {TREE}; (umask 222; echo new >made)")
        self.do("a", f"cd {TREE}; (echo 1; chmod 444 late; echo 2) >late")
        self.fails("a", f"echo agent >{TREE}/users")
        files = [self.read(f"{TREE}/{name}") for name in ("file", "made", "late", "users")]
        self.assertEqual(files, ["one\n", "new\n", "1\n2\n", "one\n"])
        self.outside(f"test $(stat -c %a {TREE}/made) = 444")

    def test_names_like_those_of_a_layer_are_ordinary_in_a_work_tree(self):
        names = ".abx-tui.hidden", "d/.abx-tui.base-config", ".abx-tui.folder/file"
        self.commit(dict.fromkeys(names, "one\n"))
        self.sandbox("a")
        self.do("a", f"git worktree add -q {TREE}")
        self.assertEqual({self.read(f"{TREE}/{name}") for name in names}, {"one\n"})
        status = self.do("a", f"cd {TREE}; touch d/.abx-tui.new; git status -s; rm d/.abx-tui.new")
        self.assertEqual(status, "?? d/.abx-tui.new\n")
        self.do("a", f"git worktree remove {TREE}")
        self.assertFalse(self.exists(TREE))

    def test_and_are_refused_where_they_could_pass_for_its_own(self):
        self.sandbox("a")
        self.do("a", f"mkdir -p {TREE}/.abx-tui.hidden")
        for command in (
            "touch .vscode/.abx-tui.hidden",
            "mv .vscode/settings.json .vscode/.abx-tui.hidden",
            "mkdir .git/.abx-tui.assumed",
            f"touch {TREE}/.abx-tui.0123456789abcdef",
            f"touch {TREE}/.abx-tui.hidden/.git",
        ):
            self.fails("a", command, "for itself here")


class Links(Names):
    def setUp(self):
        super().setUp()
        self.git("switch", "-qc", "links")
        self.outside("git mv .vscode vs; ln -s vs .vscode; ln -sf file .envrc")
        self.commit({})
        self.git("switch", "-q", "main")

    def expect_everywhere(self, script):
        self.outside(script)
        self.do("a", script)
        self.assertEqual(self.git("status", "-s") + self.do("a", "git status -s"), "")
        self.expect_questions("a")
        self.assertEqual(self.alarms("a"), "")

    def test_the_users_go_through_and_back(self):
        self.sandbox("a")
        for _ in range(2):
            self.assertEqual(self.do("a", "git switch -q links 2>&1"), "")
            self.expect_everywhere("test -L .envrc; test -L .vscode; test -f .vscode/s*.json")
            self.assertEqual(self.do("a", "git switch -q main 2>&1"), "")
            self.expect_everywhere("test ! -L .envrc; test ! -L .vscode; test -f .vscode/s*.json")
        self.do("a", "echo agent >.envrc; echo agent >.vscode/settings.json")
        self.assertEqual(self.read(".envrc") + self.read(".vscode/settings.json"), "one\none\n")

    def test_what_one_leads_to_is_protected(self):
        self.sandbox("a")
        self.do("a", "git switch -q links; echo agent >file; echo agent >vs/settings.json")
        self.assertEqual(self.read(".envrc") + self.read(".vscode/settings.json"), "one\none\n")

    def test_an_agents_is_refused(self):
        self.sandbox("a")
        staged = "120000,$(printf other | git hash-object -w --stdin),.envrc"
        for script in (
            "ln -s file link; mv link .envrc",
            "ln -sf file .envrc",
            "rm -r .vscode; ln -sn vs .vscode",
            f"git update-index --cacheinfo {staged}; git commit -qm Link; git checkout .envrc",
        ):
            self.fails("a", script, "can make it a link")
            self.outside("test ! -L .envrc; test ! -L .vscode; test -f .envrc -a -d .vscode")

    def test_no_file_that_git_lacks_is_lost_for_one(self):
        self.write(".vscode/mine.o", "mine\n")
        self.sandbox("a")
        self.assertIn(
            "can make it a link", self.do("a", "rm -r .vscode; git switch -qf links 2>&1 || :")
        )
        self.assertEqual(self.read(".vscode/mine.o"), "mine\n")


class DeletedFolders(Names):
    def test_a_folder_can_be_moved_onto_one(self):
        self.sandbox("a")
        self.do("a", "mv .vscode vs; mv vs .vscode; test ! -e vs")
        # Unlike mv, git does not copy after EXDEV.
        self.do("a", "mv .vscode vs; git add -A; git mv vs .vscode")
        self.assertEqual(self.do("a", "ls -A .vscode; git status -s"), "settings.json\n")
        self.expect_questions("a")
        self.do("a", "mkdir -p new/d; echo agent >new/d/f; ln -s d/f new/l; rm -r .vscode")
        self.do("a", "mv new .vscode; test -L .vscode/l; grep agent .vscode/l; test ! -e new")
        self.outside("test ! -e .vscode/d/f; test ! -L .vscode/l; test -e .vscode/settings.json")

    def test_a_move_that_fails_changes_nothing(self):
        self.sandbox("a")
        self.do("a", "mkdir new; touch new/a new/z; mkfifo new/pipe; rm -r .vscode")
        self.fails("a", "mv new .vscode")
        self.assertEqual(self.do("a", "test ! -e .vscode; ls new"), "a\npipe\nz\n")

    def test_nothing_is_made_in_one(self):
        self.sandbox("a")
        self.fails("a", "rm -r .vscode; mkdir .vscode/copy", "make that again with mkdir")
        self.fails("a", "mv file .vscode/file", "make that again with mkdir")
        self.do("a", "test -e file; mkdir -p .vscode/copy")


class Refusals(Names):
    def test_packing_and_splitting_say_what_is_not_possible(self):
        self.sandbox("a")
        self.fails("a", "git maintenance run --task=loose-objects", "only packs named pack-*")
        self.fails("a", "git update-index --split-index", "a split index cannot be checked")
        self.git("repack", "-q")
        self.assertIn("leave that to git on the host", self.do("a", "git prune-packed 2>&1"))
        self.git("fsck")


if __name__ == "__main__":
    harness.main()
