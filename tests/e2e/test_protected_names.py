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
