"""The user and sandboxes use git in one directly mounted project, as two terminals would."""

import glob
import os
import signal
import zlib

import harness
from gitbox import GitCase
from harness import is_alive, until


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

    def tell(self, script, name="a", wait=True):
        os.rename(self.write("draft.o", script), f"{self.project}/{name}.o")
        until(lambda: not wait or not self.exists(f"{name}.o"), script)
        self.assertFalse(self.exists("failed"), script)

    def agree(self, *names):
        for command in "status -sb", "for-each-ref", "stash list":
            for name in names:
                self.assertEqual(
                    self.inside(name, f"git {command}").strip(), self.git(*command.split()).strip()
                )
        self.assertEqual([self.alarms(name) for name in names], [""] * len(names))
        self.git("fsck", "--strict")

    def add_origin(self):
        self.git("clone", "-q", "--bare", ".", "origin.o")
        self.git("remote", "add", "origin", "origin.o")


class Settings(Shared):
    def test_an_upstream_reaches_the_host_at_once(self):
        self.add_origin()
        self.sandbox("a")
        self.do("a", "git switch -qc topic; git push -qu origin topic; git config pull.rebase true")
        self.assertEqual(self.git("rev-parse", "--abbrev-ref", "@{u}"), "origin/topic")
        self.assertEqual(self.git("config", "pull.rebase"), "true")
        self.do("a", "git branch -m renamed")
        self.assertEqual(self.git("config", "branch.renamed.merge"), "refs/heads/topic")
        self.assertNotIn("precious", self.read(".git/config").lower())
        self.expect_questions("a")

    def test_any_other_lasts_inside_and_waits_for_a_yes(self):
        self.add_origin()
        self.sandbox("a")
        self.do(
            "a",
            """git init -q --bare up.o; git remote add up up.o; git push -qu up main
            git remote set-url origin elsewhere; git config core.pager 'a "b" \\c'""",
        )
        self.git("config", "user.name", "Bo")
        self.abx("restart", "a")
        look = "git remote get-url origin; git config core.pager; git config user.name; git status"
        self.assertRegex(self.do("a", look), r'(?s)^elsewhere\na "b" \\c\nBo\n.*up/main')
        self.assertEqual(self.git("remote", "-v").split()[:2], ["origin", "origin.o"])
        self.assertNotRegex(self.read(".git/config"), 'pager|"up"|remote = up')
        subjects = "remote.up", "remote.origin", "core.pager", "branch.main"
        self.expect_questions("a", *(f"{subject} in .git/config" for subject in subjects))
        detail = self.questions("a")["remote.origin in .git/config"]["detail"]
        self.assertEqual(detail, "-remote.origin.url = origin.o\n+remote.origin.url = elsewhere")
        self.abx("answer", "a", "remote.origin in .git/config", "discard")
        self.abx("answer", "a", "remote.up in .git/config", "apply")
        self.assertEqual(self.do("a", "git remote get-url origin"), "origin.o\n")
        self.assertEqual(self.git("rev-parse", "--abbrev-ref", "@{u}"), "up/main")
        self.expect_questions("a", "core.pager in .git/config")

    def test_an_edit_of_the_file_itself_counts_the_same(self):
        self.sandbox("a")
        self.do("a", r"printf '[pull]\nff = only\n[alias]\nx = !true\n' >>.git/config")
        self.do("a", "sed -i s/only/false/ .git/config; git x")
        self.assertEqual(self.git("config", "pull.ff"), "false")
        self.expect_questions("a", "alias.x in .git/config")


class Objects(Shared):
    def objects(self):
        return {
            p: self.read(p, True) for p in glob.glob(f"{self.project}/.git/objects/*/*[0-9a-fkx]")
        }

    def test_no_command_destroys_one(self):
        self.git("worktree", "add", "-q", "--detach", "../other")
        commit = self.commit({"precious": "only here"}, cwd=f"{self.home}/other")
        self.git("repack", "-q")
        before = self.objects()
        self.sandbox("a")
        self.do("a", "git reflog expire --expire=now --all; git gc -q --prune=now")
        for command in "git prune", "git repack -ad":
            self.fails("a", command, "precious")
        self.fails("a", "rm -rf .git/objects", "not remove or replace")
        self.inside("a", "for f in .git/objects/*/*; do chmod +w $f; true >$f; mv $f gone; done; :")
        self.assertEqual(self.objects(), before)
        self.assertEqual(self.git("show", f"{commit}:precious"), "only here")

    def test_nothing_stands_in_for_one(self):
        self.git("gc", "-q")
        blob = self.git("rev-parse", "HEAD:file")
        self.write("forged.o", zlib.compress(b"blob 5\0evil\n"))
        self.sandbox("a")
        folder = f".git/objects/{blob[:2]}"
        script = f"mkdir -p {folder}; cp forged.o {folder}/tmp_obj_x; cd {folder}"
        self.fails("a", f"{script}; mv tmp_obj_x {blob[2:]}", "not the object that its name says")
        self.fails("a", f"git replace {blob} $(echo evil | git hash-object -w --stdin)")
        replacement = f"echo $(git rev-parse HEAD) refs/replace/{self.base} >.git/packed-refs.new"
        self.fails("a", f"{replacement}; mv .git/packed-refs.new .git/packed-refs", "replaces")
        for name in "objects/info/alternates", "info/grafts", "commondir":
            self.fails("a", f"echo x >.git/{name}", "may only read it")
        packs = """echo evil | git hash-object -w --stdin | git pack-objects --stdout >/tmp/a.pack
            q=$(git index-pack /tmp/a.pack); cd .git/objects/pack; cp pack-*.idx tmp_b
            cp /tmp/a.pack tmp_a; mv tmp_a pack-$q.pack; mv tmp_b pack-$q.idx"""
        self.fails("a", packs, "not the index that git makes")
        self.abx("stop", "a")
        self.assertEqual(self.git("show", "HEAD:file"), "one")
        self.git("fsck", "--strict")

    def test_a_fetch_may_bring_a_pack(self):
        self.add_origin()
        self.git("clone", "-q", "origin.o", other := f"{self.home}/other")
        tip = self.commit({f"many/{n}": str(n) for n in range(150)}, cwd=other)
        self.git("push", "-q", cwd=other)
        self.succeeds("git pull -q origin main; git repack -q; git commit-graph write")
        self.assertEqual(self.git("rev-parse", "HEAD"), tip)
        self.assertTrue(glob.glob(f"{self.project}/.git/objects/pack/*.idx"))
        self.assertFalse(self.exists(".git/objects/info/commit-graph"))
        self.git("fsck", "--strict")


class Worktrees(Shared):
    def test_one_made_inside_the_project_is_valid_on_both_sides(self):
        self.commit({".vscode/tasks.json": "{}", ".mcp.json": "{}"})
        self.sandbox("a")
        for path in "trees.o/x", ".claude/worktrees/y":
            self.do("a", f"git worktree add -q {path}; cd {path}; git commit -qm A --allow-empty")
            self.inside("a", f"echo gitdir: /tmp >{path}/.git; :")
            self.commit({"outside": ""}, cwd=f"{self.project}/{path}")
            self.git("worktree", "prune")
            self.abx("restart", "a")
            look = f"git worktree prune; cd {path}; git status -s; git log -2 --format=%s"
            self.assertEqual(self.do("a", look), "Write outside\nA\n")
            self.expect_questions("a")
            self.do("a", f"echo x >{path}/.vscode/tasks.json; echo x >{path}/.mcp.json")
            self.assertEqual(self.git("-C", path, "status", "-s"), "")
            self.do("a", f"git worktree remove --force {path}")
            self.assertFalse(self.exists(path))
        self.assertEqual(len(self.git("worktree", "list").split("\n")), 1)
        self.expect_questions("a")

    def test_one_that_the_host_makes_in_the_project_works_inside(self):
        self.sandbox("a")
        self.git("worktree", "add", "-q", "trees.o/x")
        self.do("a", "git worktree prune; cd trees.o/x; git commit -qm A --allow-empty")
        self.assertEqual(self.git("log", "-1", "--format=%s", "x"), "A")

    def test_neither_side_prunes_what_only_the_other_sees(self):
        self.git("worktree", "add", "-q", "../outer")
        self.sandbox("a")
        self.do("a", "git worktree add -q /tmp/inner; git worktree prune; git gc -q")
        self.fails("a", "git branch -D outer", "checked out")
        self.fails("a", "echo ref: refs/heads/main >.git/worktrees/outer/HEAD", "outside")
        self.git("worktree", "prune")
        self.do("a", "cd /tmp/inner; git commit -qm A --allow-empty")
        self.assertEqual(self.git("-C", "../outer", "status", "-sb"), "## outer")
        self.abx("stop", "a")
        self.git("worktree", "prune")
        self.assertEqual(os.listdir(f"{self.project}/.git/worktrees"), ["outer"])


class Submodules(Shared):
    def test_a_visit_to_before_it_was_added_keeps_it(self):
        self.add_submodule("deps/library")
        self.sandbox("a")
        self.do("a", "git checkout -q HEAD^ 2>&1")
        self.abx("restart", "a")
        self.do("a", "git checkout -q main")
        self.commit({"file": "mine"})
        self.assertIn("deps/library", self.files_on("main"))
        self.agree("a")

    def test_one_that_has_its_own_git_folder_too(self):
        self.repository(self.folder("home/project/library"))
        self.outside("git add library 2>/dev/null; git commit -qm Library; git checkout -q HEAD^")
        self.succeeds("git checkout -q main")
        self.assertEqual(self.git("ls-files", "library"), "library")

    def test_one_that_is_added_inside_is_protected_at_once(self):
        self.repository(source := self.folder("home/project/library.o"))
        self.git("gc", "-q", cwd=source)
        self.sandbox("a")
        add = "git -c protocol.file.allow=always submodule add -q"
        self.fails("a", f"{add} ./missing deps/library")
        self.do("a", f"{add} ./library.o deps/library; git commit -qm Library")
        self.do(
            "a", "cd deps/library; git config core.fsmonitor evil; git commit -qm A --allow-empty"
        )
        self.assertEqual(self.git("status", "-s"), " M deps/library")
        self.assertEqual(
            self.git("-C", "deps/library", "config", "core.fsmonitor", check=False), ""
        )
        self.git("-C", "deps/library", "fsck", "--strict")


class Indexes(Shared):
    def test_a_split_one(self):
        self.commit({f"many/{n}": "" for n in range(300)})
        self.git("config", "core.splitIndex", "true")
        self.git("update-index", "--split-index")
        self.sandbox("a")
        for step, run in enumerate([self.outside, lambda script: self.do("a", script)] * 2):
            run(f"git rm -q many/{step}; echo x >many/1{step}7; touch many/2{step}a; git add many")
            self.agree("a")
        self.assertEqual(
            sorted(line[0] for line in self.git("status", "-s", "--no-renames").split("\n")),
            list("AAAADDDDMMMM"),
        )

    def test_each_other_kind(self):
        kinds = {
            "sha256": ["--object-format=sha256"],
            "update-index --index-version 4": [],
            "sparse-checkout set --sparse-index a": [],
        }
        for number, (kind, options) in enumerate(kinds.items()):
            folder = self.folder(f"kind{number}")
            self.repository(folder, *options)
            for name in "a/one", "a/other", "b/two":
                self.write(f"{folder}/{name}", name)
            for command in ["add .", "commit -qm More"] + ([] if options else [kind]):
                self.git("-C", folder, *command.split())
            self.succeeds("echo 2 >a/one; git commit -qam Third; touch a/n; git add -N a/n", folder)
            self.assertEqual(self.git("-C", folder, "status", "-s"), " A a/n", kind)
            self.git("-C", folder, "fsck")

    def test_sparse_patterns_and_exclusions_are_shared(self):
        self.commit({"x/1": "", "y/1": "", ".vscode/tasks.json": "{}"})
        self.sandbox("a")
        self.do("a", "git sparse-checkout set --sparse-index x; echo notes >>.git/info/exclude")
        self.write("notes", "")
        self.assertFalse(self.exists(".vscode"))
        self.agree("a")
        self.git("sparse-checkout", "add", "y")
        self.assertEqual(self.do("a", "git sparse-checkout list"), "x\ny\n")
        self.do("a", "git sparse-checkout disable")
        self.assertEqual(self.read(".vscode/tasks.json"), "{}")
        self.expect_questions("a")

    def test_a_hook_may_stage_files_during_a_commit(self):
        self.write(".git/hooks/pre-commit", "#!/bin/sh\necho tidy >file; git add file", 0o755)
        self.succeeds("echo 2 >file; git commit -qam Second")
        self.assertEqual(self.git("show", "HEAD:file") + self.git("status", "-s"), "tidy")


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

    def test_its_commands_run_inside(self):
        self.conflict()
        self.succeeds("git rebase -q --exec 'echo ran >>ran.o' HEAD~2 2>&1")
        self.assertEqual(self.read("ran.o"), "ran\nran\n")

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
        self.assertFalse(self.exists(".git/sequencer"))


class Filter(Shared):
    def test_it_is_confined(self):
        self.sandbox("a")
        ((_, pid),) = self.filters()
        status = self.read(f"/proc/{pid}/status")
        self.assertRegex(status, r"(?s)CapEff:\t0+\n.*NoNewPrivs:\t1")
        if "libasan" not in self.read(f"/proc/{pid}/maps"):
            self.assertIn("Seccomp:\t2", status)
        descriptors = " ".join(map(os.readlink, glob.glob(f"/proc/{pid}/fd/*")))
        self.assertNotRegex(descriptors, r"mnt:|user:")
        self.fails("a", "ls /run/abx-protect/pins", "denied")

    def test_it_works_and_is_replaced_while_no_server_runs(self):
        self.write(".envrc", "old")
        self.unattended()
        ((_, first),) = self.filters()
        self.kill_server()
        os.kill(first, signal.SIGKILL)
        self.tell("echo new >.envrc; echo 2 >file; git commit -qm Theirs file")
        self.assertEqual(self.git("show", "HEAD:file") + self.read(".envrc"), "2old")
        self.expect_questions("a", ".envrc")
        ((monitor, second),) = self.filters()
        self.abx("stop", "a")
        until(lambda: not is_alive(monitor) and not is_alive(second), "both to end")

    def test_with_nobody_to_replace_it_the_sandbox_waits(self):
        self.unattended()
        ((monitor, child),) = self.filters()
        self.kill_server()
        os.kill(monitor, signal.SIGKILL)
        until(lambda: not is_alive(child), "the filter to end with its monitor")
        script = "touch began.o; echo x >.git/hooks/pre-push; git commit -qm Late --allow-empty"
        self.tell(script, wait=False)
        until(lambda: self.exists("began.o"), "the script")
        self.assertNotIn("Late", self.git("log"))
        self.expect_questions("a", ".git/hooks/pre-push")
        until(lambda: "Late" in self.git("log"), "the commit")
        self.assertFalse(self.exists(".git/hooks/pre-push"))

    def test_the_locks_of_a_stopped_sandbox_go_and_the_users_stay(self):
        self.sandbox("a")
        self.write(".git/packed-refs.lock", "")
        self.do("a", "cd .git; touch index.lock refs/heads/main.lock config.lock")
        self.abx("stop", "a")
        locks = glob.glob("**/*.lock", root_dir=f"{self.project}/.git", recursive=True)
        self.assertEqual(locks, ["packed-refs.lock"])
        self.succeeds("git config pull.ff only")

    def test_it_follows_no_link_in_a_repository_that_an_agent_made(self):
        secret = self.write(f"{self.home}/secret", "[the]\nkey")
        names = "MERGE_MSG config config.worktree info/exclude index packed-refs"
        self.succeeds(
            f"git init -q nest; cd nest/.git; mkdir -p info; "
            f"for f in {names}; do ln -sf {secret} $f; done"
        )
        script = f"cd nest/.git; for f in {names}; do cat $f; echo x >>$f; done; :"
        self.assertEqual(self.script(f"set +e; {script}").stdout, "")
        self.assertEqual(self.read(secret), "[the]\nkey")

    def test_it_does_not_wake_for_what_goes_on_beside_the_project(self):
        self.sandbox("a")
        ((monitor, _),) = self.filters()
        watches = "".join(map(self.read, glob.glob(f"/proc/{monitor}/fdinfo/*")))
        self.assertIn(f" ino:{os.stat(self.project).st_ino:x} ", watches)
        self.assertNotIn(f" ino:{os.stat(self.home).st_ino:x} ", watches)


if __name__ == "__main__":
    harness.main()
