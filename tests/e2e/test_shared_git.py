"""The user and several sandboxes use git in one directly mounted project, and nothing is lost."""

import fcntl
import glob
import os
import signal
import subprocess

import harness
from gitbox import GitCase
from harness import until


class Shared(GitCase):
    def conflict(self):
        """Two commits on "topic", of which the first conflicts with "main"."""
        self.git("checkout", "-qb", "topic")
        self.commit({"file": "topic\n"})
        self.commit({"more": ""})
        self.git("checkout", "-q", "main")
        self.commit({"file": "main\n"})
        self.git("checkout", "-q", "topic")

    def unattended(self, name="a"):
        """A sandbox that runs what `tell` gives it, with or without a server."""
        loop = (
            "while sleep .02; do [ -e $0.o ] || continue; sh -e $0.o || touch failed; rm $0.o; done"
        )
        self.abx("run", "--detach", "--name", name, "--", "sh", "-c", loop, name)

    def tell(self, script, name="a"):
        os.rename(self.write("draft.o", script), f"{self.project}/{name}.o")
        until(lambda: not os.path.exists(f"{self.project}/{name}.o"), script)
        self.assertFalse(os.path.exists(f"{self.project}/failed"), script)

    def standby(self):
        pid = self.server_pid()
        children = self.read(f"/proc/{pid}/task/{pid}/children").split()
        return next(int(c) for c in children if "standby" in self.read(f"/proc/{c}/cmdline"))

    def cut_off(self):
        """Nothing is carried until the next command, so both sides can change one file."""
        os.kill(self.standby(), signal.SIGKILL)
        self.kill_server()

    def agree(self, *names):
        for command in "status -sb", "for-each-ref", "stash list":
            for name in names:
                self.assertEqual(
                    self.inside(name, f"git {command}").strip(), self.git(*command.split()).strip()
                )
        self.assertEqual([self.alarms(name) for name in names], [""] * len(names))
        self.git("fsck", "--strict")


class BothSides(Shared):
    def test_what_each_staged_is_kept(self):
        self.unattended()
        self.cut_off()
        self.tell("echo 2 >file; git rm -q a.txt; git commit -qam Theirs")
        self.write("mine", "")
        self.git("add", "mine")
        self.agree("a")
        self.assertEqual(self.git("status", "-s"), "A  mine")

    def test_stashes_and_logs_are_merged(self):
        self.write("file", "old")
        self.git("stash", "push", "-qm", "Old")
        self.unattended()
        self.cut_off()
        self.write("a.txt", "mine")
        self.git("stash", "push", "-qm", "Mine")
        self.git("commit", "-q", "--allow-empty", "-m", "Outside")
        self.tell("echo x >file; git stash push -qm Theirs; git commit -q --allow-empty -m Inside")
        self.agree("a")
        self.assertEqual(
            self.git("stash", "list", "--format=%s"), "On main: Theirs\nOn main: Mine\nOn main: Old"
        )
        self.assertRegex(self.git("reflog"), "(?s)commit: Inside.*commit: Outside")
        self.cut_off()
        self.write("a.txt", "again")
        self.git("stash", "push", "-qm", "Again")
        self.tell("git stash clear")
        self.agree("a")
        self.assertEqual(self.git("stash", "list", "--format=%s"), "On main: Again")

    def test_what_each_packed_is_kept(self):
        for name in "stays", "goes":
            self.git("branch", name)
        self.git("pack-refs", "--all")
        self.unattended("a")
        self.unattended("b")
        self.cut_off()
        self.tell("git branch -qD goes; git tag -am A a; git pack-refs --all")
        self.tell("git branch b; git pack-refs --all", "b")
        self.git("branch", "mine")
        self.git("pack-refs", "--all")
        self.agree("a", "b")
        self.assertEqual(
            self.git("for-each-ref", "--format=%(refname:short)").split(),
            ["b", "main", "mine", "stays", "a"],
        )

    def test_a_stop_under_the_users_lock_loses_no_branch(self):
        self.sandbox("a")
        lock = self.write(".git/packed-refs.lock", "")
        self.inside("a", "git branch topic; git pack-refs --all")
        self.assertIn("replace it with packed-refs.sandbox", self.call("stop", "a").stderr)
        self.assertIn("refs/heads/topic", self.read(".git/packed-refs.sandbox"))
        self.assertTrue(os.path.exists(lock))

    def test_no_clearing_up_inside_takes_what_only_the_host_needs(self):
        self.git("worktree", "add", "-q", "--detach", "../other")
        commit = self.commit({"precious": "only here"}, cwd=f"{self.home}/other")
        self.succeeds("git gc -q --prune=now; git prune || :; git repack -qad || :")
        self.assertEqual(self.git("show", f"{commit}:precious"), "only here")


class Indexes(Shared):
    def test_a_split_one(self):
        self.commit({f"many/{n}": "" for n in range(300)})
        self.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
        self.git("commit", "-qm", "Module")
        self.folder("home/project/module")
        self.git("config", "core.splitIndex", "true")
        self.git("update-index", "--split-index")
        self.sandbox("a")
        self.inside("a", "! touch module/x")
        for step, run in enumerate([self.outside, lambda script: self.inside("a", script)] * 2):
            run(f"git update-index --split-index; git rm -q many/{step}; echo x >many/1{step}7")
            run(f"touch many/2{step}a; git add many")
            self.agree("a")
        self.assertEqual(
            sorted(line[0] for line in self.git("status", "-s", "--no-renames").split("\n")),
            list("AAAADDDDMMMM"),
        )

    def outside(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.project, env=self.env, check=True)

    def test_sparse_patterns_and_exclusions_follow(self):
        self.commit({"x/1": "", "y/1": ""})
        self.sandbox("a")
        self.git("sparse-checkout", "set", "--sparse-index", "x")
        self.write(".git/info/exclude", "notes\n")
        self.write("notes", "")
        self.agree("a")
        self.inside("a", "git sparse-checkout add y")
        self.assertEqual(self.git("sparse-checkout", "list"), "x\ny")
        self.agree("a")


class Rebases(Shared):
    def test_the_agent_finishes_the_users(self):
        self.conflict()
        self.sandbox("a")
        self.git("rebase", "main", check=False)
        self.inside("a", "echo both >file; git add file; GIT_EDITOR=true git rebase --continue")
        self.assertEqual(self.git("status", "-sb"), "## topic")
        self.assertNotIn("rebas", self.git("status"))
        self.assertEqual(self.git("rev-list", "--count", "main..topic"), "2")
        self.agree("a")

    def test_one_that_is_left_unfinished_keeps_the_users_changes(self):
        self.conflict()
        self.write("a.txt", "not committed")
        self.succeeds("! git rebase --autostash main 2>&1")
        self.git("rebase", "--abort")
        self.assertEqual(self.git("status", "-sb"), "## topic\n M a.txt")

    def test_the_user_finishes_one_without_its_commands(self):
        self.conflict()
        marker = f"{self.root}/fired"
        self.write("tool.o", f"#!/bin/sh\ntouch {marker}", 0o755)
        self.succeeds(
            f"""! git rebase --exec 'touch {marker}' main 2>&1; cd .git/rebase-merge
            printf ' \\tx touch {marker}\\n' >>git-rebase-todo; echo /../tool.o >strategy"""
        )
        self.write("file", "both")
        self.git("add", "file")
        self.git("-c", "core.editor=true", "rebase", "--continue")
        self.assertEqual(self.git("rev-list", "--count", "main..topic"), "2")
        self.assertFalse(os.path.exists(marker))

    def test_a_series_of_picks_goes_on_after_a_restart(self):
        self.conflict()
        self.git("checkout", "-q", "main")
        self.sandbox("a")
        self.inside("a", "! git cherry-pick main..topic")
        self.abx("restart", "a")
        self.inside("a", "git add file; GIT_EDITOR=true git cherry-pick --continue")
        self.assertIn("more", self.files_on("main"))
        self.assertFalse(os.path.exists(f"{self.project}/.git/sequencer"))


class Server(Shared):
    def test_without_it_the_sides_still_follow_each_other(self):
        self.write(".envrc", "old")
        self.unattended()
        standby = self.standby()
        self.kill_server()
        self.git("checkout", "-qb", "mine")
        mine = self.commit({"file": "mine"})
        self.git("gc", "-q")
        self.tell(
            f"""until [ "$(git rev-parse HEAD)$(git status -s)" = {mine} ]; do sleep .02; done
            echo 2 >a.txt; git commit -qm Theirs a.txt"""
        )
        until(lambda: self.git("status", "-sb") == "## mine", "the index")
        self.assertEqual(self.git("rev-parse", "HEAD^"), mine)
        os.rename(self.write("new.o", "new"), f"{self.project}/.envrc")
        self.tell("while (: >>.envrc); do sleep .02; done")
        self.assertIn(".envrc was replaced", self.alarms("a"))
        until(lambda: not harness.is_alive(standby), "the standby to leave it to the server")
        standby = self.standby()
        self.abx("stop", "a")
        until(lambda: not harness.is_alive(standby), "the standby to end with the sandbox")

    def test_it_answers_while_it_reads_what_a_sandbox_wrote(self):
        self.sandbox("a")
        folder = os.open(glob.glob(f"{self.state}/sessions/*/shield")[0], os.O_RDONLY)
        fcntl.flock(folder, fcntl.LOCK_EX)
        try:
            command = self.spawn("exec", "a", "--", "touch", "ran")
            until(lambda: "-> FLOCK" in self.read("/proc/locks"), "a round that takes long")
            self.assertIn("a", self.sessions())
            self.assertFalse(os.path.exists(f"{self.project}/ran"))
        finally:
            os.close(folder)
        command.communicate()
        self.assertTrue(os.path.exists(f"{self.project}/ran"))

    def test_it_follows_no_link_in_a_repository_that_an_agent_made(self):
        secret = self.write(f"{self.home}/secret", "the key")
        names = "MERGE_MSG config.worktree info/exclude index packed-refs"
        self.succeeds(
            f"git init -q nest; cd nest/.git; mkdir -p info; "
            f"for f in {names}; do ln -sf {secret} $f; done"
        )
        self.assertEqual(self.succeeds(f"cd nest/.git; cat {names} || :"), "")

    def test_it_does_not_wake_for_what_goes_on_beside_the_project(self):
        self.sandbox("a")
        watches = "".join(map(self.read, glob.glob(f"/proc/{self.server_pid()}/fdinfo/*")))
        self.assertIn(f" ino:{os.stat(self.project).st_ino:x} ", watches)
        self.assertNotIn(f" ino:{os.stat(self.home).st_ino:x} ", watches)


if __name__ == "__main__":
    harness.main()
