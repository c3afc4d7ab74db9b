"""What agents and users do to history between merges. None of it may cost any work."""

import os

from harness import BUSYBOX_IMAGE, main, until
from repositories import LINES, RepositoryCase, SandboxedRepositoryCase
from terminals import Tmux

INTEGRATION = "abx/integration"
COMMIT = "c() { echo ${2:-$1} >$1; git add $1; git commit -qm $1; }; "


class History:
    """For both kinds of checkout."""

    def new_on(self, branch):
        return set(self.files_on(branch)) - set(self.files_on(self.base))

    def test_starting_afresh_does_not_take_back_what_was_merged(self):
        self.agent("a")
        for into, how in ("merged", []), ("squashed", ["--squash"]):
            for script in (
                f"git reset -q --hard {self.base}; c one",
                f"git reset -q --hard {self.base}; c two",
                f"git checkout -qb {into}-3 {self.base}; echo three >three",
                f"c three; git checkout -qb {into}-4 {self.base}; c four",
            ):
                self.do("a", COMMIT + script)
                self.abx("merge", "a", "--into", into, *how)
            self.assertEqual(self.new_on(into), {"one", "two", "three", "four"})

    def test_paths_that_git_forbids_are_named_and_kept(self):
        self.agent("a")
        self.do("a", "echo fine >fine")
        for name, script in (
            ("git~1", "echo work >git~1"),
            (".GIT/x", "mkdir .GIT; echo work >.GIT/x"),
            ("src/.git./x", "mkdir src/.git.; echo work >src/.git./x"),
            (".gitmodules", "ln -s a.txt .gitmodules"),
            ("GIT~1/", "git init -q GIT~1; echo work >GIT~1/x"),
            ("src/.git", "echo work >src/.git"),
            (":new/deep/.git", "mkdir -p :new/deep/.git; echo work >:new/deep/.git/config"),
        ):
            self.do("a", script)
            for command in "diff", "merge":
                result = self.call(command, "a")
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertIn(f"until they are renamed: {name}\n", result.stderr)
            self.refused(1, f"unmerged work at paths that git forbids: {name}.", "discard", "a")
            self.do("a", f"rm -r '{name}'")
        self.assertEqual(self.new_on(INTEGRATION), {"fine"})
        self.do("a", "echo work >git~1")
        about = self.about("a")
        self.assertEqual((about["merged_into"], about["uncommitted"]), (None, True))
        self.assertIn("git~1", about["error"])
        self.do("a", "mv git~1 renamed; mkdir -p x.o/.git x.o/.GIT; touch x.o/.git/a x.o/.GIT/a")
        self.do("a", "git init -q nested; touch nested/f \"it's\" 'two\nlines' café")
        self.assertEqual(self.call("merge", "a").stderr, "")
        self.abx("discard", "a")
        self.assertEqual(self.git("show", f"{INTEGRATION}:renamed"), "work")

    def test_a_forbidden_path_that_is_committed_is_kept(self):
        path = self.work(
            "a", "touch git~1; git config core.protectNTFS false;" + COMMIT + "c git~1"
        )
        self.assertIn("git~1", self.call("diff", "a").stderr)
        self.refused(1, "git~1", "discard", "a")
        self.abx("discard", "a", "--force")
        self.assertFalse(os.path.exists(path))

    def test_half_a_merge_or_rebase_is_not_merged(self):
        self.agent("a")
        self.do("a", COMMIT + "git branch side; c f ours; git checkout -q side; c f theirs")
        for verb in "merge", "rebase", "cherry-pick":
            self.do("a", f"git {verb} abx/a >/dev/null 2>&1 || true")
            self.assertIn("+<<<<<<<", self.abx("diff", "a"))
            self.refused(1, f"a {verb} is under way", "merge", "a")
            self.do("a", f"git {verb} --abort")
        self.do("a", "git merge abx/a >/dev/null || echo both >f")
        self.abx("merge", "a", "--force")
        self.assertEqual(self.git("show", f"{INTEGRATION}:f"), "both")

    def test_the_integration_branch_can_be_merged_inside(self):
        self.agent("a")
        self.work("b", "echo b >f; touch only-b")
        self.abx("merge", "b")
        self.do("a", COMMIT + "c f a")
        self.refused(1, "conflicts with", "merge", "a")
        self.do("a", COMMIT + f"git merge {INTEGRATION} >/dev/null || c f both")
        self.assertNotIn("only-b", self.abx("diff", "a"))
        self.abx("merge", "a")
        self.assertEqual(self.git("show", f"{INTEGRATION}:f"), "both")
        self.abx("discard", "a")

    def test_a_rebase_onto_the_newer_base_is_not_counted_as_work(self):
        self.agent("a")
        self.do("a", COMMIT + "c f")
        self.commit({"upstream": "1\n"})
        self.assertEqual(self.figures("a"), (1, 1, 1, 0))
        self.do("a", "git rebase -q main; test -f upstream")
        self.assertEqual(self.figures("a"), (1, 1, 1, 0))
        self.abx("merge", "a", "--into", "main")
        self.assertEqual(self.figures("a"), (1, 1, 1, 0))
        self.abx("discard", "a")


class Plain(History, RepositoryCase):
    def test_ignored_files_of_the_user_are_not_replaced(self):
        self.write("data.o/precious", "mine\n")
        self.write("out.o", "mine\n")
        self.work("a", "ln -s /tmp data.o; git add -f .; git commit -qm a")
        self.work("b", "mkdir out.o; touch out.o/x; git add -f .; git commit -qm b")
        self.refused(1, "your data.o/precious would be", "merge", "a", "--into", "main")
        self.refused(1, "your out.o would be", "merge", "b", "--into", "main")
        self.assertEqual(self.read("data.o/precious") + self.read("out.o"), "mine\nmine\n")

    def test_tracked_files_and_folders_change_places_in_the_users_checkout(self):
        self.work("a", "rm -r src a.txt; echo file >src; mkdir a.txt; echo deep >a.txt/x")
        self.write("src/b.o", "mine\n")
        self.refused(1, "your src/b.o would be", "merge", "a", "--into", "main")
        os.remove(f"{self.project}/src/b.o")
        self.abx("merge", "a", "--into", "main")
        self.assertEqual((self.read("src"), self.read("a.txt/x")), ("file\n", "deep\n"))

    def test_squashes_onto_two_branches_in_turn_and_gc(self):
        self.agent("a")
        for number, into in enumerate("xyxy"):
            self.do("a", f"echo {number} >f")
            self.abx("merge", "a", "--squash", "--into", into)
            self.assertEqual(self.git("show", f"{into}:f"), str(number))
        self.do("a", "git add f; git commit -qm f")
        self.assertIn("has nothing that", self.abx("merge", "a", "--squash", "--into", "y"))
        self.assertEqual(self.git("rev-list", "--count", "main..y"), "2")
        self.do("a", COMMIT + "git reset -q --hard main; c g")
        self.abx("merge", "a", "--into", "x")
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("gc", "-q", "--prune=now")
        self.abx("merge", "a", "--squash", "--into", "y")
        self.assertEqual(self.new_on("y"), {"f", "g"})

    def test_a_merge_that_takes_back_an_earlier_one_says_so(self):
        self.agent("a")
        self.do("a", "touch f g")
        self.abx("merge", "a", "--squash")
        self.do("a", "rm f; echo more >g")
        self.assertRegex(self.call("merge", "a").stderr, r"takes back what \w+ had changed in: f\n")
        self.assertEqual(self.new_on(INTEGRATION), {"g"})

    def test_a_checkout_that_is_no_longer_sparse_or_locked_is_followed(self):
        self.work("a", "touch f")
        self.git("sparse-checkout", "set", "src")
        self.refused(1, "is sparse", "merge", "a", "--into", "main")
        self.git("sparse-checkout", "disable")
        lock = self.write(".git/index.lock", "")
        self.refused(1, f"remove {lock} if", "merge", "a", "--into", "main")
        os.remove(lock)
        self.abx("merge", "a", "--into", "main")
        self.assertEqual(self.git("status", "-s"), "")

    def test_the_review_merges_only_what_it_has_shown(self):
        path = self.agent("a")
        self.do("a", """git mv a.txt 'say "é"'""")
        tmux = Tmux(self, "abx-tui attach a", 80, 24)
        tmux.expect("UNSANDBOXED")
        tmux.prefix("R")
        tmux.expect('R say "é" ')
        tmux.keys("c", "x", "Enter")
        until(lambda: 'on say "é": x' in self.read(f"{path}/sent.o"), "the comment")
        self.do("a", "touch unseen")
        tmux.keys("m", "Enter")
        tmux.expect("has changed since")
        self.assertNotIn(INTEGRATION, self.refs())
        tmux.keys("r")
        tmux.expect("A unseen")
        tmux.keys("m", "Enter")
        tmux.expect("Merged a into")

    def test_a_failed_restart_keeps_the_checkout(self):
        program = self.write("../program", "#!/bin/sh\necho notes >kept.o\n", 0o755)
        self.abx(*self.launch("a"), program)
        self.wait_exit("a")
        path = self.sessions()["a"]["dir"]
        os.remove(program)
        self.refused(1, "program", "restart", "a")
        self.assertIn("a", self.sessions())
        self.assertEqual(self.read(f"{path}/kept.o"), "notes\n")


class Sandboxed(History, SandboxedRepositoryCase):
    def test_discard_minds_the_agents_tags_and_the_users_stash(self):
        self.git("tag", "-am", "old", "old")
        path = self.work("a", COMMIT + "c f; git tag -am t try; git reset -q --hard main")
        self.write(f"{path}/a.txt", LINES + "by hand\n")
        self.git("stash", cwd=path)
        self.refused(1, "work in refs/tags/try, refs/stash.", "discard", "a")

    def test_what_the_agent_took_is_pinned_and_its_own_main_stays(self):
        self.agent("a")
        doomed = self.commit({"upstream": "1\n"})
        self.abx("diff", "a")
        self.do("a", COMMIT + "git rebase -q main; c f; git branch -f main")
        self.abx("diff", "a")
        self.git("reset", "-q", "--hard", self.base)
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("gc", "-q", "--prune=now")
        self.assertEqual(self.figures("a"), (1, 1, 1, 0))
        self.assertEqual(self.do("a", "git fsck; git rev-parse main~"), doomed + "\n")
        self.abx("discard", "a", "--force")
        self.assertEqual(self.refs(), f"refs/heads/main {self.base}")

    def test_the_user_can_stash_and_resolve_where_the_image_has_no_git(self):
        self.where = ("--network-off", "--image", BUSYBOX_IMAGE)
        path = self.work("a", "echo ours >a.txt")
        self.work("b", "echo theirs >a.txt")
        self.abx("merge", "b")
        self.refused(1, "conflicts with", "merge", "a")
        self.assertEqual(self.figures("a"), (0, 1, 1, 20))
        self.git("stash", cwd=path)
        self.assertEqual((self.abx("diff", "a"), self.figures("a")), ("", (0, 0, 0, 0)))
        self.git("stash", "pop", cwd=path)
        self.git("commit", "-qam", "ours", cwd=path)
        self.git("merge", INTEGRATION, cwd=path, check=False)
        self.refused(1, "a merge is under way", "merge", "a")
        self.commit({"a.txt": "both\n"}, cwd=path)
        self.abx("merge", "a")
        self.assertEqual(self.git("show", f"{INTEGRATION}:a.txt"), "both")
        self.abx("discard", "a")

    def test_the_users_status_enters_no_nested_repository(self):
        marker = f"{self.root}/fired"
        path = self.work(
            "a",
            COMMIT + "git init -q in; (cd in; c f);"
            "printf '[submodule \"in\"]\\npath=in\\nurl=./in\\nignore=none\\n' >.gitmodules;"
            "git add . 2>/dev/null; git commit -qm in;"
            f"git -C in config core.fsmonitor 'touch {marker}'",
        )
        self.assertEqual(self.about("a")["commits_ahead"], 1)
        for command in "status", "diff", "diff HEAD", "add -A", "commit --allow-empty -m mine":
            self.git(*command.split(), cwd=path)
            self.assertFalse(os.path.exists(marker), command)


if __name__ == "__main__":
    main()
