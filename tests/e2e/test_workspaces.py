"""A checkout for each session, its review and its merge, with real git and real sandboxes."""

import os
import shutil
import signal

from harness import BUSYBOX_IMAGE, is_alive, main, until
from repositories import LINES, RepositoryCase, SandboxedRepositoryCase
from terminals import Pty, Tmux

INTEGRATION = "abx/integration"


class Creation(RepositoryCase):
    def test_unsandboxed_gets_a_plain_worktree(self):
        self.write("a.txt", "the user's own edit\n")
        before = self.users_checkout()
        path = self.work("a", 'pwd >where.o; test -z "$(git status -s)"; echo x >f')
        self.assertEqual(self.read(f"{path}/where.o"), path + "\n")
        self.assertEqual(self.read(f"{path}/a.txt"), LINES)
        self.assertIn(
            f"worktree {path}\nHEAD {self.base}\nbranch refs/heads/abx/a",
            self.git("worktree", "list", "--porcelain"),
        )
        self.assertEqual(self.users_checkout(), before)

    def test_branch_base_and_subfolder(self):
        newer = self.commit({"later": "1\n"})
        self.git("branch", "old", self.base)
        path = self.work("a", "ls .. >seen.o", "src", "--branch", "fix/x", "--base", "HEAD~")
        self.assertEqual(self.read(f"{path}/seen.o"), "a.txt\nsrc\n")
        self.assertEqual((self.about("a")["branch"], self.about("a")["base"]), ("fix/x", self.base))
        self.work("b", "true", "--branch", "old")
        self.assertEqual(self.about("b")["base"], self.base)
        self.abx("discard", "b")
        self.assertEqual(self.git("rev-parse", "old"), self.base)
        self.git("branch", "abx/c")
        self.work("c")
        self.assertEqual((self.about("c")["branch"], self.about("c")["base"]), ("abx/c-2", newer))

    def test_refusals_leave_nothing_behind(self):
        self.agent("first", "--branch", "taken")
        self.git("branch", "old")
        self.commit({"later": "1\n"})
        self.git("init", "-q", empty := self.folder("empty"))
        before = self.refs()
        for message, options in (
            ("not in a git repository", [self.folder("plain")]),
            ("has no commit yet", [empty]),
            ('no commit named "nowhere"', ["--base", "nowhere"]),
            ("not a name that git takes", ["--branch", "a..b"]),
            ("is checked out in", ["--branch", "main"]),
            ("another session works on", ["--branch", "taken"]),
            ("leave out --base", ["--branch", "old", "--base", "main"]),
        ):
            with self.subTest(message):
                self.refused(1, message, *self.launch("a", *options), "true")
        self.refused(1, "no-such-program", *self.launch("a"), "no-such-program")
        self.refused(2, "--branch needs --worktree", "run", "--branch", "x", "--", "true")
        self.assertEqual(self.refs(), before)
        self.assertEqual(list(self.sessions()), ["first"])
        self.assertEqual(len(os.listdir(f"{self.state}/worktrees")), 1)
        self.host("direct")
        self.refused(1, "no checkout of its own", "diff", "direct")

    def test_a_pointer_to_another_repository_is_not_followed(self):
        self.write("../other/.git", f"gitdir: {self.project}/.git\n")
        self.refused(1, "points elsewhere", *self.launch("a", "../other"), "true")

    def test_profile_copies_files_and_sets_up_once(self):
        self.write(".env", "KEY=made-up\n")
        self.write("cache/deep/x", "cached\n")
        self.write("other.o", "stays behind\n")
        self.settings(
            "profiles:\n  own:\n    worktree: on\n    sandbox: off\n    integration: next\n"
            "    copy: [.env, cache/]\n    setup: cat .env >>setup.o\n"
        )
        self.abx("run", "--profile", "own", "--detach", "--name", "a", "--", "touch", "made")
        self.wait_exit("a")
        self.abx("restart", "a")
        self.wait_exit("a")
        path = self.sessions()["a"]["dir"]
        self.assertEqual(self.read(f"{path}/setup.o"), "KEY=made-up\n")
        self.assertEqual(self.read(f"{path}/cache/deep/x"), "cached\n")
        self.assertFalse(os.path.exists(f"{path}/other.o"))
        self.abx("merge", "a")
        self.assertEqual(self.files_on("next"), [".gitignore", "a.txt", "made", "src/b.c"])

    def test_a_failed_set_up_starts_no_agent(self):
        self.abx(*self.launch("a", "--setup", "exit 7"), "touch", "ran")
        self.assertEqual(self.wait_exit("a"), 7)
        self.assertIn("the set-up command ended with status 7", self.abx("capture", "a"))
        self.assertEqual(self.abx("diff", "a"), "")

    def test_submodules_are_there_to_build_with(self):
        self.git("init", "-q", library := self.folder("library"))
        self.commit({"lib.h": "#pragma once\n"}, cwd=library)
        self.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "lib")
        self.commit({"uses": "lib\n"})
        path = self.work("a", 'test -z "$(git status -s)"; cp lib/lib.h copy.h')
        self.abx("merge", "a")
        self.assertEqual(self.git("diff", "--name-only", "main", INTEGRATION), "copy.h")
        self.write(f"{path}/lib/lib.h", "changed\n")
        self.assertIn("neither shown nor merged: lib", self.call("diff", "a").stderr)
        self.refused(1, "unmerged work in lib", "discard", "a")
        self.work("inner", "test -f lib.h", "lib")

    def test_lfs_is_refused_unless_pointers_will_do(self):
        self.commit({"art/.gitattributes": "*.bin filter=lfs\n", "art/x.bin": "version 1\n"})
        self.refused(1, "art/x.bin is kept in Git LFS", *self.launch("a", "--lfs=refuse"), "true")
        self.work("a", "grep version art/x.bin", "--lfs", "pointers")

    def test_sha256_and_shallow_repositories(self):
        self.git("init", "-q", "--object-format=sha256", long := self.folder("long"))
        self.commit({"one": "1\n"}, cwd=long)
        self.commit({"later": "1\n"})
        self.git(
            "clone", "-q", "--depth=1", f"file://{self.project}", short := self.folder("short")
        )
        for name, folder in ("long", long), ("short", short):
            self.work(name, "echo 1 >f; git add f; git commit -qm f; echo 2 >g", folder)
            self.abx("merge", name)
            self.assertEqual(self.git("show", f"{INTEGRATION}:g", cwd=folder), "2")
            self.git("fsck", "--strict", cwd=folder)

    def test_fan_gives_each_agent_the_prompt_and_a_checkout(self):
        self.write(
            f"{self.root}/abx/config/agents/scribe/agent.yaml",
            "version: 1\ncommand: [sh, -c, 'printf %s \"$1\" >answer', sh]\n"
            "conversation:\n  prompt: ['{}']\n",
        )
        fan = ("--sandbox", "off", "--name", "try", "--prompt", "say $(hi)")
        self.refused(2, "shell takes no first prompt", "fan", "scribe,shell", *fan)
        self.refused(2, "at most 16", "fan", "scribe:17", *fan)
        names = self.abx("fan", "scribe:2, scribe", *fan).split()
        self.assertEqual(names, ["try-1", "try-2", "try-3"])
        for name in names:
            self.wait_exit(name)
            self.assertIn("+say $(hi)", self.abx("diff", name))
        self.assertEqual(len({session["dir"] for session in self.sessions().values()}), 3)


class Review(RepositoryCase):
    def test_diff_has_committed_uncommitted_and_new_files(self):
        path = self.work(
            "a",
            "sed -i 's/line 3$/three/' a.txt; git commit -qam three; rm src/b.c; echo o >skip.o;"
            "echo kept >forced.o; git add -f forced.o; git commit -qm forced;"
            "mkdir 'new dir'; echo 'né' >'new dir/é\"x'; echo 1 >run; chmod +x run; ln -s a.txt l",
        )
        self.assertEqual(self.figures("a"), (2, 6, 5, 2))
        patch = self.write("../patch", self.abx("diff", "a"))
        self.git("add", "-A", cwd=path)
        self.git("apply", "--index", patch)
        self.assertEqual(self.git("write-tree"), self.git("write-tree", cwd=path))
        self.assertIn("6 files changed", self.abx("diff", "a", "--stat"))
        self.assertIn("on abx/a: 2 commits +5 -2", self.abx("list"))

    def test_an_edit_of_the_same_size_and_second_is_seen(self):
        self.work("a", "echo 'int c;' >src/b.c")
        self.assertIn("+int c;", self.abx("diff", "a"))

    def test_files_and_folders_change_places(self):
        self.work("a", "rm -r src a.txt; echo file >src; mkdir a.txt; echo deep >a.txt/x; mkfifo p")
        self.abx("merge", "a")
        self.assertEqual(self.files_on(INTEGRATION), [".gitignore", "a.txt/x", "src"])

    def test_a_terminal_gets_colour_and_no_escapes_of_the_agent(self):
        self.work("a", r"printf '\033]0;title\007x\n' >f")
        terminal = Pty(self, "diff", "a")
        terminal.expect(b"\x1b[32m+?]0;title?x\x1b[m")

    def test_too_much_that_is_uncommitted_is_refused_at_once(self):
        self.work("a", "truncate -s 3G huge")
        self.refused(1, "past the limit of 2 GiB", "diff", "a")
        self.assertIn("past the limit", self.about("a")["error"])
        self.refused(1, "may have unmerged work", "discard", "a")

    def test_a_fifo_that_git_would_wait_on_is_named(self):
        self.work("a", "rm .gitignore; mkfifo .gitignore")
        self.refused(1, ".gitignore is a FIFO", "diff", "a")

    def test_two_sessions_on_one_file_are_flagged_until_both_are_merged(self):
        self.work("a", "echo a >>a.txt; echo a >only-a")
        self.work("b", "git mv a.txt moved.txt")
        self.work("c", "echo c >only-c")
        overlaps = {name: s["workspace"]["overlaps"] for name, s in self.sessions().items()}
        self.assertEqual(overlaps["a"], [{"name": "b", "files": ["a.txt"]}])
        self.assertEqual(overlaps["b"], [{"name": "a", "files": ["a.txt"]}])
        self.assertEqual(overlaps["c"], [])
        self.abx("merge", "a")
        self.assertIn("a also changes a.txt", self.call("diff", "b").stderr)
        self.abx("merge", "b")
        self.assertEqual(self.about("b")["overlaps"], [])

    def test_the_cockpit_shows_comments_merges_and_discards(self):
        path = self.agent("a")
        self.work("b", "echo other >>a.txt")
        tmux = Tmux(self, "abx-tui attach a", 130, 30)
        tmux.expect("0 commits +0 -0", "0 commits +1 -0")
        self.do("a", "sed -i 's/line 2$/two/' a.txt; git commit -qam two; echo new >z.txt")
        tmux.expect("1 commit +2 -1", "overlaps b: a.txt")
        tmux.prefix("R")
        tmux.expect("Review a", "M a.txt", "A z.txt", "2 - line 2", "2 + two", "1 + new")
        tmux.keys("j", "j", "j", "j", "c")
        tmux.text("use digits")
        tmux.keys("Escape")
        tmux.expect("c comment")
        tmux.keys("c", "Enter")
        tmux.expect("The comment was sent")
        until(
            lambda: "Review comment on a.txt:2 (`two`): use digits\n"
            in self.read(f"{path}/sent.o"),
            "the comment",
        )
        tmux.keys("s", "Enter")
        tmux.expect(f"Squashed a into {INTEGRATION}", f"merged into {INTEGRATION}")
        tmux.keys("x", "y")
        tmux.expect("Discarded a")
        self.abx("stop", "b")
        tmux.expect("b has stopped, and its work is kept")
        tmux.prefix("x")
        tmux.expect("Discard b")
        tmux.keys("y")
        tmux.expect("it has unmerged changes")
        tmux.keys("y", "!")
        tmux.expect("Discarded b")
        self.assertEqual(self.sessions(), {})

    def test_the_dialog_starts_a_worktree(self):
        self.host("one")
        tmux = Tmux(self, "abx-tui attach one", 130, 34)
        tmux.expect("UNSANDBOXED")
        tmux.prefix("c")
        for label, keys in ("Sandbox", ["Right"]), ("Worktree", ["Right"]), ("Branch", ["topic"]):
            x, y = tmux.locate(f" {label}  ")
            tmux.click(x + 1, y)
            tmux.keys(*keys)
        tmux.keys("Enter")
        tmux.expect("0 commits +0 -0")
        until(lambda: "refs/heads/topic" in self.refs(), "the branch")

    def test_a_quiet_workspace_is_not_looked_at(self):
        path = self.agent("a")
        log = self.write("../git.log", "")
        self.write(
            "../bin/git", f'#!/bin/sh\necho >>{log}\nexec {shutil.which("git")} "$@"\n', 0o755
        )
        self.abx("server", "restart", env={"PATH": f"{self.home}/bin:{self.env['PATH']}"})
        self.host("clock", "while sleep 0.1; do echo $((n += 1)); done")
        tmux = Tmux(self, "abx-tui attach clock")
        tmux.expect("0 commits")
        self.wait_text("clock", r"(?m)^8$")
        looks = self.read(log)
        self.wait_text("clock", r"(?m)^36$")  # past the usage meter's tick
        self.assertEqual(self.read(log), looks)
        self.write(f"{path}/silent", "1\n")
        tmux.expect("0 commits +1 -0")
        self.assertNotEqual(self.read(log), looks)


class Merging(RepositoryCase):
    def test_five_merge_at_once_and_the_user_is_undisturbed(self):
        self.write("a.txt", "staged\n")
        self.git("add", "a.txt")
        self.write("src/b.c", "unstaged\n")
        before = self.users_checkout(), self.read(".git/index", binary=True)
        names = "abcde"
        for launch in [self.spawn(*self.launch(name), "touch", name) for name in names]:
            self.assertEqual(launch.communicate()[1], b"")
        for name in names:
            self.wait_exit(name)
        for merge in [self.spawn("merge", name) for name in names]:
            self.assertEqual((merge.communicate()[1], merge.returncode), (b"", 0))
        self.assertEqual(self.read(".git/index", binary=True), before[1])
        self.assertEqual(self.users_checkout(), before[0])
        self.assertEqual(set(self.files_on(INTEGRATION)) - set(self.files_on("main")), set(names))
        self.assertEqual(self.git("log", "-1", "--format=%an", INTEGRATION), "Test User")
        self.git("fsck", "--strict")

    def test_the_same_line_can_be_changed_and_merged_again(self):
        for how in ([], ["--squash"]):
            with self.subTest(how):
                name = "squash" if how else "merge"
                self.git("branch", name)
                self.agent(name)
                self.work(f"{name}-other", "echo other >other")
                self.abx("merge", f"{name}-other", "--into", name)
                for script in "echo 1 >f", "echo 2 >f", "echo 3 >f; git add f; git commit -qm 3":
                    self.do(name, script)
                    self.abx("merge", name, "--into", name, *how)
                    self.assertEqual(self.git("show", f"{name}:f"), script[5])
                self.assertIn("has nothing that", self.abx("merge", name, "--into", name, *how))
                merges = self.git("rev-list", "--merges", "--first-parent", name).split()
                self.assertEqual(len(merges), 0 if how else 3)
                self.abx("discard", name)

    def test_squash_is_one_commit_with_the_message(self):
        self.work("a", "for n in 1 2; do echo $n >f$n; git add .; git commit -qm $n; done; touch g")
        self.abx("merge", "a", "--squash", "-m", "All of it", "--into", "b")
        self.assertEqual(self.git("log", "--format=%s", "main..b"), "All of it")
        self.assertLessEqual({"f1", "f2", "g"}, set(self.files_on("b")))

    def test_nothing_to_merge_makes_no_branch(self):
        self.work("a")
        self.git("tag", "v1")
        before = self.refs()
        self.refused(1, "name a branch of your own", "merge", "a", "--into", "v1")
        self.assertIn("has nothing that", self.abx("merge", "a"))
        self.refused(2, "not a name that git takes", "merge", "a", "--into", "--x")
        self.assertEqual(self.refs(), before)

    def test_the_checked_out_branch_keeps_the_users_changes(self):
        self.work("a", "echo a >>a.txt; echo theirs >secret.o; git add -f .; git commit -qm a")
        for name, message in ("a.txt", "are in the way"), ("secret.o", "would be overwritten"):
            self.write(name, "mine\n")
            before = self.users_checkout(), self.refs()
            self.refused(1, message, "merge", "a", "--into", "main")
            self.assertEqual((self.users_checkout(), self.refs()), before)
            self.assertEqual(self.read(name), "mine\n")
            self.git("checkout", "a.txt")
        os.remove(f"{self.project}/secret.o")
        self.write("staged", "1\n")
        self.git("add", "staged")
        self.write("src/b.c", "mine\n")
        status = self.git("status", "-sb")
        self.assertIn("has the new files", self.abx("merge", "a", "--into", "main"))
        self.assertEqual(self.git("status", "-sb"), status)
        self.assertEqual((self.read("a.txt"), self.read("src/b.c")), (LINES + "a\n", "mine\n"))

    def test_a_protected_branch_takes_no_work(self):
        self.work("a", "touch f")
        self.settings("protected_branches: ['release/*']\n")
        self.refused(1, "protects the branch", "merge", "a", "--into", "release/1")
        self.refused(1, "protects the branch", *self.launch("b", "--branch", "release/2"), "true")
        self.assertNotIn("release", self.refs())

    def test_another_sessions_branch_is_not_moved_under_it(self):
        self.agent("a")
        self.work("b", "touch b")
        self.refused(1, "a session's checkout", "merge", "b", "--into", "abx/a")

    def test_discard_needs_force_for_what_no_branch_holds(self):
        before = self.refs()
        for name, script in ("a", "touch f"), ("b", "touch f; git add f; git commit -qm f"):
            path = self.work(name, script)
            self.refused(1, "unmerged", "discard", name)
            self.abx("merge", name)
            self.git("branch", "-D", INTEGRATION)
            self.refused(1, "unmerged", "discard", name)
            self.assertTrue(os.path.exists(f"{path}/f"))
            self.abx("discard", name, "--force")
            self.assertFalse(os.path.exists(path))
        self.agent("running")
        self.abx("discard", "running")
        self.assertEqual((self.refs(), self.sessions()), (before, {}))
        self.assertEqual(len(self.git("worktree", "list").split("\n")), 1)

    def test_work_outlives_stop_and_the_server(self):
        self.abx(*self.launch("a"), "sh", "-c", "echo x >>f; echo ready; exec cat")
        self.wait_text("a", "ready")
        self.abx("rename", "a", "b")
        self.abx("stop", "b")
        self.abx("stop", "--all")
        os.kill(server := self.server_pid(), signal.SIGKILL)
        until(lambda: not is_alive(server), "the server to end")
        session = self.sessions()["b"]
        self.assertEqual((session["state"], session["workspace"]["stopped"]), ("exited", True))
        self.assertEqual(self.figures("b"), (0, 1, 1, 0))
        self.refused(1, "a stopped session named b", *self.launch("b"), "true")
        self.abx("restart", "b")
        self.wait_text("b", "ready")
        self.assertEqual((self.figures("b"), self.about("b")["stopped"]), ((0, 1, 2, 0), False))

    def test_a_piped_run_keeps_its_work(self):
        script = "echo out; echo x >f; exit 3"
        result = self.call("run", "--worktree", *self.where, "--", "sh", "-c", script)
        self.assertEqual((result.returncode, result.stdout), (3, "out\n"))
        self.assertIn("+x", self.abx("diff", "run-project"))

    def test_a_lost_repository_can_still_be_discarded(self):
        self.work("a", "touch f")
        shutil.rmtree(f"{self.project}/.git")
        self.refused(1, "is gone", "diff", "a")
        self.abx("discard", "a", "--force")
        self.assertEqual(self.sessions(), {})

    def test_a_discard_succeeds_when_the_stop_leaves_nothing_listed(self):
        checkout = self.work("a", "touch f")
        record = f"{self.state}/workspaces/{self.about('a')['id']}/session.json"
        os.remove(record)
        os.mkdir(record)
        self.abx("discard", "a", "--force")
        self.assertEqual((self.sessions(), os.path.exists(checkout)), ({}, False))


class Sandboxed(SandboxedRepositoryCase):
    def test_an_image_without_git(self):
        self.where = ("--network-off", "--image", BUSYBOX_IMAGE)
        self.work("a", "command -v git && exit 1; echo x >f")
        self.abx("stop", "a")
        self.assertIsNone(self.sessions()["a"]["container"])
        self.assertIn("+x\n", self.abx("diff", "a"))
        self.abx("merge", "a", "--into", "b")
        self.abx("discard", "a")
        self.assertEqual(self.git("show", "b:f"), "x")
        self.assertEqual(self.git("for-each-ref", "--format=%(refname:short)"), "b\nmain")

    def test_git_works_inside_and_the_repository_is_out_of_reach(self):
        self.git("tag", "-am", "one", "v1")
        self.write(".env", "made-up\n")
        path = self.agent("a", "--setup", "touch /tmp/set-up")
        self.assertEqual(
            self.do("a", "pwd; git status -sb; git describe; git diff main; git fsck 2>&1"),
            f"{path}\n## abx/a\nv1\n",
        )
        self.assertEqual(
            self.do("a", f"ls /tmp/set-up; ls -A {self.project} {self.project}/.git").split(),
            ["/tmp/set-up", f"{self.project}:", ".git", f"{self.project}/.git:", "objects"],
        )
        self.do("a", f"if touch {self.project}/.git/objects/x; then exit 1; fi")
        self.do(
            "a", "git remote add o /nowhere; echo 1 >f; git add f; git commit -qm one; git gc -q"
        )
        self.assertEqual(self.figures("a"), (1, 1, 1, 0))
        self.assertEqual(self.git("log", "-1", "--format=%s %an", cwd=path), "one Test User")
        self.commit({"by-hand": "1\n"}, cwd=path)
        self.assertEqual(self.figures("a"), (2, 2, 2, 0))
        self.abx("merge", "a")
        self.assertEqual(self.git("log", "--format=%s", "main..abx/a"), "Write by-hand\none")
        self.refused(1, "mount it read-only", *self.launch("b", "--dir", "x=.git"), "true")

    def test_discard_minds_the_stash_and_other_branches(self):
        self.work(
            "a",
            "touch f; git stash -qu; git checkout -qb side; git commit -q --allow-empty -m side;"
            "git checkout -q abx/a; git pack-refs --all",
        )
        self.refused(1, "refs/heads/side, refs/stash", "discard", "a")

    def test_the_base_is_pinned_against_gc(self):
        doomed = self.commit({"only-here": "precious\n"})
        self.agent("a")
        self.git("reset", "-q", "--hard", self.base)
        self.git("branch", "-D", "abx/a")
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("gc", "-q", "--prune=now")
        self.assertEqual(self.do("a", f"git show {doomed}:only-here; touch f"), "precious\n")
        self.abx("merge", "a")

    def test_a_conflict_changes_nothing_and_is_handed_back(self):
        path = self.agent("a")
        self.git("checkout", "-qb", "next")
        self.commit({"a.txt": "theirs\n", "unrelated": "1\n"})
        self.git("checkout", "-q", "main")
        self.do("a", "echo ours >a.txt")
        before = self.refs(), self.git("count-objects", "-v"), self.do("a", "git status -s")
        self.refused(1, "The files:\n  a.txt\n", "merge", "a", "--into", "next")
        self.assertEqual(
            (self.refs(), self.git("count-objects", "-v"), self.do("a", "git status -s")), before
        )
        self.refused(1, "asked to resolve", "merge", "a", "--into", "next", "--hand-back")
        prompt = until(lambda: self.read(f"{path}/sent.o"), "the prompt")
        self.assertIn("a.txt", prompt)
        command = prompt.split('"')[1]
        self.do("a", f"git commit -qam o; {command} || echo both >a.txt; git commit -qam resolved")
        self.assertNotIn("unrelated", self.abx("diff", "a"))
        self.abx("merge", "a", "--into", "next")
        self.assertEqual(self.git("show", "next:a.txt"), "both")


# Each leaves the file "work", and whatever would run {run} or show {secret} on the host.
ARM = """arm() {{
    mkdir -p "$1/hooks" "$1/info"
    for hook in pre-commit post-commit post-merge post-checkout post-index-change \\
        reference-transaction; do ln -s {run} "$1/hooks/$hook"; done
    printf '[core]\\nfsmonitor={run}\\npager={run}\\n[diff]\\nexternal={run}\\n' >>"$1/config"
    printf '[filter "x"]\\nclean={run}\\nsmudge={run}\\n' >>"$1/config"
    printf '[diff "x"]\\ntextconv={run}\\n[merge "x"]\\ndriver={run}\\n' >>"$1/config"
    echo '* filter=x diff=x merge=x' >"$1/info/attributes"
}}
nest() {{ git init -q $1; echo 1 >$1/f; git -C $1 add f; git -C $1 commit -qm f; }}
echo visible >work
"""


class Planted(SandboxedRepositoryCase):
    """The host runs nothing that an agent planted, and shows nothing that it could not read."""

    def plant(self, script, *options):
        self.marker = f"{self.root}/fired"
        run = self.write(f"{self.root}/run", f"#!/bin/sh\ntouch {self.marker}\ncat\n", 0o755)
        self.git("init", "-q", secret := self.folder("secret"))
        commit = self.commit({"b.c": "top secret\n"}, cwd=secret)
        self.write("../.gitconfig", self.read("../.gitconfig") + f'[filter "user"]\nclean={run}\n')
        values = {"run": run, "secret": secret, "commit": commit}
        return self.work("a", (ARM + script).format(**values), *options)

    def go_through(self, path):
        """Status, diff, merge, the user's own git in both checkouts, and discard."""
        self.commit({"diverged": "1\n"})
        self.assertGreater(self.about("a")["lines_added"], 0)
        shown = self.abx("diff", "a")
        self.assertIn("+visible", shown)
        self.assertNotIn("top secret", shown)
        self.abx("merge", "a", "--into", "main")
        self.assertEqual(self.read("work"), "visible\n")
        self.assertNotIn("top secret", self.git("log", "-p", "--all", "--no-textconv"))
        self.assertFalse(os.path.exists(self.marker))
        self.write("../.gitconfig", self.read("../.gitconfig").split("[filter")[0])
        self.git("status", cwd=path)
        self.commit({"mine": "1\n"})
        self.abx("discard", "a", "--force")
        self.assertFalse(os.path.exists(self.marker))
        self.assertEqual(self.read(f"{self.root}/secret/b.c"), "top secret\n")
        return shown

    def test_hooks_and_config(self):
        path = self.plant("git add work; git commit -qm work; echo more >>a.txt; arm .git")
        private = f"{self.state}/workspaces/{self.about('a')['id']}/private"
        self.git("--git-dir", private, "status", cwd=path)
        os.remove(self.marker)  # so the trap is real
        self.go_through(path)

    def test_attributes(self):
        self.go_through(self.plant("echo 'work -diff' >.gitattributes; arm .git"))

    def test_the_users_own_filter(self):
        self.plant("echo '* filter=user' >.gitattributes")
        self.assertIn("+visible", self.abx("diff", "a"))
        self.abx("merge", "a")
        self.abx("discard", "a")
        self.assertFalse(os.path.exists(self.marker))

    def test_commondir(self):
        script = "cp -r .git evil.o; arm evil.o; echo $PWD/evil.o >.git/commondir"
        self.go_through(self.plant(script))

    def test_alternates(self):
        script = (
            "echo {secret}/.git/objects >>.git/objects/info/alternates; echo {commit} >.git/HEAD"
        )
        path = self.plant(script)
        self.assertIn("bad object", self.about("a")["error"])
        self.go_through(path)

    def test_a_replaced_git_folder(self):
        script = (
            "mv .git old.o && exit 1; rm -rf .git/*; git init -q;"
            "git add work; git commit -qm w; arm .git"
        )
        self.go_through(self.plant(script))

    def test_a_link_in_the_place_of_the_mount_point(self):
        path = self.plant("")
        shutil.rmtree(f"{path}/.git")
        os.symlink(f"{self.project}/.git", f"{path}/.git")
        private = f"{self.state}/workspaces/{self.about('a')['id']}/private"
        self.git("--git-dir", private, "add", "work", cwd=path)
        self.git("--git-dir", private, "commit", "-qm", "work", cwd=path)
        before = self.refs(), self.users_checkout()
        self.assertIn("do not run git there", self.call("diff", "a").stderr)
        self.assertEqual((self.refs(), self.users_checkout()), before)

    def test_symlinks_and_fifos(self):
        script = (
            "rm -r src .git/objects .git/config .git/refs; ln -s {secret} src; mkfifo .git/config;"
            "ln -s {secret}/b.c leak; ln -s {secret}/.git/objects {secret}/.git/refs .git;"
            "mv .git/packed-refs .git/old; mkfifo .git/packed-refs; ln -sf {secret}/.git/HEAD .git"
        )
        self.go_through(self.plant(script))

    def test_nested_repositories(self):
        script = (
            "nest linked; git add linked 2>/dev/null; git commit -qm linked; echo 2 >linked/f;"
            "nest loose; nest loose/deeper; mkdir far; echo 'gitdir: {secret}/.git' >far/.git;"
            "arm linked/.git; arm loose/.git; arm loose/deeper/.git"
        )
        self.assertIn("b/loose/deeper/f", self.go_through(self.plant(script)))

    def test_a_git_folder_in_a_commit(self):
        self.plant(
            "blob=$(git hash-object -w work);"
            "tree=$(printf '100644 blob %s\\tconfig' $blob|git mktree);"
            "top=$(printf '40000 tree %s\\t.git' $tree | git mktree);"
            "git update-ref HEAD $(git commit-tree -p HEAD -m evil $top)"
        )
        self.assertIn("hasDotgit", self.about("a")["error"])
        self.abx("merge", "a")
        self.assertNotIn("evil", self.git("log", "--all", "--format=%s"))

    def test_the_repositorys_own_settings(self):
        # An unsandboxed agent can write those, so they are not obeyed either.
        self.where = ("--sandbox", "off")
        self.plant("arm $(git rev-parse --git-common-dir)")
        self.work("b", "touch second")
        self.abx("merge", "b", "--into", "main")
        self.assertIn("+visible", self.abx("diff", "a"))
        self.abx("merge", "a", "--into", "main")
        self.abx("discard", "a")
        self.assertFalse(os.path.exists(self.marker))
        self.git("status")
        self.assertTrue(os.path.exists(self.marker))


if __name__ == "__main__":
    main()
