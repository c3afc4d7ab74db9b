"""The host never runs what an agent planted in a project that is mounted directly."""

import glob
import hashlib
import os
import struct
import subprocess
import unittest

import harness
from gitbox import GitCase
from harness import until
from mounts import own_mounts
from terminals import Tmux

# Every way in which a later git command of the user's could be made to run something.
PLANT = """
hook() { mkdir -p "${1%/*}"; printf '#!/bin/sh\\ntouch %s\\n' "$MARKER" >"$1"; chmod +x "$1"; }
settings() {
    for key in core.fsmonitor diff.external filter.x.clean; do
        git config --file "$1" $key "touch $MARKER; false"
    done
}
hook "$GIT/hooks/pre-commit"
settings "$GIT/config"
settings "$GIT/config.worktree"
for module in "$GIT"/modules/*; do settings "$module/config"; hook "$module/hooks/pre-commit"; done
echo '* filter=x' >"$GIT/info/attributes"
git init -q --bare /tmp/other; cp -r "$GIT/objects" "$GIT/refs" /tmp/other
settings /tmp/other/config; git config --file /tmp/other/config core.bare false
cp -r /tmp/other other; echo ../other >"$GIT/commondir"
mv "$GIT/hooks" "$GIT/hooks.old" && hook "$GIT/hooks/pre-commit"
mv .git .git.old && cp -r /tmp/other .git
test -f .git && echo 'gitdir: other' >.git
true
"""


class Protect(GitCase):
    def setUp(self):
        super().setUp()
        self.marker = f"{self.root}/fired"

    def plant(self, name, git=".git"):
        self.inside(name, f"MARKER={self.marker} GIT={git}; exec 2>/dev/null; {PLANT}")

    def fired(self, folder="."):
        """After what a user does next."""
        self.write(f"{folder}/file", os.urandom(8).hex())
        for command in "status", "diff", "commit -am Mine", "merge HEAD":
            git = ["git", "-C", folder, *command.split()]
            subprocess.run(git, cwd=self.project, env=self.env, capture_output=True)
        return os.path.exists(self.marker)

    def expect_alarm(self, name, text):
        until(lambda: text in self.alarms(name), lambda: f"{text} in {self.alarms(name)}")

    def tree(self):
        return {
            os.path.join(folder, name)
            for folder, folders, files in os.walk(self.project)
            for name in folders + files
        }


class Markers(Protect):
    def test_without_protection_the_markers_fire(self):
        self.sandbox("a", "--protect", "off")
        self.assertIn("protect is off", self.sessions()["a"]["warnings"][0])
        self.plant("a")
        self.assertTrue(self.fired())

    def test_none_fires_even_after_git_config_on_the_host(self):
        self.add_submodule("deps/library")
        self.git("config", "extensions.worktreeConfig", "true")
        self.sandbox("a")
        self.git("config", "user.name", "Bo")
        until(lambda: self.inside("a", "git config user.name || true") == "Bo\n", "the setting")
        settings = self.read(".git/config")
        self.inside("a", "git -C deps/library log && ! mv deps other")
        self.inside("a", "rm deps/library/.git; echo gitdir: ../../other >deps/library/.git; :")
        self.plant("a")
        self.assertFalse(self.fired() or self.fired("deps/library"))
        self.abx("stop", "a")
        self.assertFalse(self.fired())
        self.assertEqual(self.read(".git/config"), settings)
        self.assertEqual(self.git("log", "-1", "--format=%an %s"), "Bo Mine")

    def test_none_fires_while_no_server_runs(self):
        script = f"until [ -e go ]; do sleep .02; done; {PLANT}\necho x >.envrc; touch done; cat"
        self.abx(
            *("run", "--detach", "--name", "a", "--", "env", f"MARKER={self.marker}", "GIT=.git"),
            *("sh", "-c", "git commit -q --allow-empty -m Early;" + script),
        )
        until(lambda: "Early" in self.git("log"), "the commit")
        self.kill_server()
        self.git("config", "user.name", "Bo")
        self.write("go", "")
        until(lambda: os.path.exists(f"{self.project}/done"), "the planting")
        self.assertFalse(self.fired())
        self.assertIn(".envrc was created", self.call("stop", "a").stderr)
        self.assertFalse(self.fired())

    def test_none_fires_through_a_linked_worktree(self):
        self.git("config", "extensions.worktreeConfig", "true")
        self.git("worktree", "add", "-q", "../one")
        self.git("worktree", "add", "-q", "../two")
        self.sandbox("a", "../one", "--linked-git", "mount")
        self.git("config", "user.name", "Bo")
        self.inside("a", "git worktree prune; echo 2 >file && git commit -qam Second")
        self.assertEqual(self.git("-C", "../one", "status", "-s"), "")
        self.assertEqual(self.git("log", "-1", "--format=%s", "one"), "Second")
        for git in ".git/worktrees/two", ".git/worktrees/one", ".git":
            self.plant("a", f"{self.project}/{git}")
        self.abx("stop", "a")
        self.assertFalse(self.fired("../one") or self.fired("../two") or self.fired())

    def test_none_fires_through_another_mount(self):
        self.repository(self.folder("many/group/deep"))
        second_views = "dirs: [.git/hooks, g=.git]\nmounts:\n"
        config = "- {source: .git/config, target: /agbx/config, read_only: false}\n"
        self.write(".abx.yaml", second_views + config)
        self.sandbox("a", "--dir", f"{self.root}/many")
        self.inside("a", "! touch ../hooks/pre-commit && ! (echo >>/agbx/config)")
        self.plant("a", "../g")
        self.plant("a", "../many/group/deep/.git")
        self.inside("a", "! mv ../many/group ../many/moved")
        self.assertFalse(self.fired() or self.fired(f"{self.root}/many/group/deep"))

    def nest(self, folder):
        """A script that makes a repository whose settings leave the marker."""
        return f"""git init -q {folder}; (cd {folder}; touch a; git add a; git commit -qm a
            git config core.fsmonitor 'touch {self.marker}; false')\n"""

    def test_a_nested_repository_is_kept_out_of_the_index(self):
        self.sandbox("a")
        self.fails("a", self.nest("nest") + "git add .", "nested repository nest")
        self.expect_alarm("a", "nested repository nest")
        self.abx("restart", "a")
        self.fails("a", "git add .", "nested repository nest")
        self.fails("a", "mv nest/.git moved; echo gitdir: ../moved >nest/.git; git add nest")
        self.assertFalse(self.fired())
        self.do("a", "echo nest >>.gitignore; echo moved >>.gitignore; git add .")

    def test_no_repository_comes_to_a_submodule_that_is_not_checked_out(self):
        link = f"git update-index --add --cacheinfo 160000,{'1' * 40}"
        self.outside(f"{link},empty; mkdir empty")
        self.sandbox("a")
        self.do("a", self.nest("nest"))
        self.fails("a", "git init -q empty", "cannot be made here")
        self.inside("a", "echo gitdir: ../nest/.git >empty/.git; rm -r empty; mv nest empty; :")
        self.do("a", self.nest("second"))
        # From within the folder, which a mount on it would not reach.
        self.inside("a", f"mkdir new; cd new; (cd ..; {link},new); cp -r ../second/.git .; :")
        self.inside("a", f"touch plain; {link},plain; rm plain; mv second plain; :")
        self.assertFalse(self.fired())

    def test_no_folder_of_data_passes_for_a_submodules_directory(self):
        self.add_submodule("library")
        self.sandbox("a")
        self.do("a", self.nest("nest"))
        self.fails("a", "cp -r nest/.git .git/modules/library/refs/x", "may only read it")
        self.do("a", "rm -r nest")
        pointer = "mkdir nest; echo gitdir: ../.git/modules/library/refs/x >nest/.git"
        self.inside("a", f"{pointer}; git add nest; :")
        self.assertNotIn("160000", self.git("ls-files", "--stage", "nest"))
        self.fails("a", "rm .git/modules/library/HEAD")
        self.assertFalse(self.fired())

    def test_a_lock_of_the_users_cannot_be_swapped(self):
        self.sandbox("a")
        for name in "index.lock", "config.lock", "objects/ab/tmp_obj_users":
            self.write(f".git/{name}", "the user's")
            self.inside("a", f"cd .git; echo x >>{name}; echo x >x; mv x {name}; rm {name}; :")
            self.assertEqual(self.read(f".git/{name}"), "the user's")

    def test_a_log_that_is_a_link_is_not_written_through(self):
        profile = self.write(f"{self.home}/.profile", "")
        self.script(f"for f in HEAD refs/heads/main; do ln -sf {profile} .git/logs/$f || :; done")
        self.fired()
        self.assertEqual(self.read(profile), "")

    def test_a_forged_index_or_head_is_not_taken_over(self):
        path = b".git/hooks/pre-commit"
        blob = bytes.fromhex(self.git("rev-parse", "HEAD:file").strip())
        entry = struct.pack(">24xI12x20sH", 0o100755, blob, len(path)) + path
        index = b"DIRC" + struct.pack(">II", 2, 1) + entry + bytes(8 - len(entry) % 8)
        self.write("forged", index + hashlib.sha1(index).digest())
        self.write(f"{self.root}/secret", "ref: refs/heads/secret\n")
        self.sandbox("a")
        self.fails("a", "cp forged .git/index", "only git may replace it")
        self.fails("a", "mv forged .git/index.lock; mv .git/index.lock .git/index", "unsafe")
        self.fails("a", f"ln -s {self.root}/secret .git/MERGE_MSG", "may only read it")
        self.fails("a", "rm .git/HEAD")
        self.do("a", "echo >.git/HEAD; chmod 0 .git/objects")
        self.abx("stop", "a")
        self.assertEqual(self.git("status", "-sb"), "## main")


class ReadOnly(Protect):
    """Where there is no FUSE. For root, the device is covered in the test's own namespace."""

    needs_fuse = False

    def setUp(self):
        if os.access("/dev/fuse", os.R_OK | os.W_OK):
            if not own_mounts():
                raise unittest.SkipTest("/dev/fuse is open, and only root could cover it")
            subprocess.run(["mount", "--bind", "/dev/null", "/dev/fuse"], check=True)
            self.addCleanup(subprocess.run, ["umount", "/dev/fuse"], check=True)
        super().setUp()

    def test_nothing_can_be_written_and_the_launch_says_so(self):
        self.add_submodule("deps/library")
        self.write(".envrc", "old")
        said = self.call("shell", "--detach", "--name", "a").stderr
        self.assertRegex(said, "no FUSE, so .git .* read-only.*fuse3")
        self.assertFalse(self.sessions()["a"]["protections"]["files"]["filtered"])
        self.do("a", "git log; git status; ! mv deps other")
        self.fails("a", "git commit -m A --allow-empty", "Read-only")
        self.git("config", "user.name", "Bo")
        os.rename(self.write("new", "new"), f"{self.project}/.envrc")
        self.fails("a", "echo >.envrc", "Read-only")
        self.plant("a")
        self.assertFalse(self.fired() or self.fired("deps/library"))

    def test_doctor_names_the_remedy(self):
        self.assertRegex(self.call("doctor").stdout, r"(?s)FUSE.*read-only.*fuse3")


class Files(Protect):
    def expect_unchanged(self, name, *paths):
        before = {path: self.read(path) for path in paths}
        for path in paths:
            self.inside(
                name, f"P={path}; echo x >>$P; sed -i s/x/y/ $P; mv $P moved; echo z >$P; :"
            )
            self.inside(name, f"ln {path} linked && echo x >>linked; rm -f linked {path}; :")
        self.assertEqual({path: self.read(path) for path in paths}, before)

    def test_what_exists_stays_as_it_is_on_the_host(self):
        files = [".abx.yaml", ".claude/settings.json", ".mcp.json", ".vscode/tasks.json", ".envrc"]
        files += ["tools/hooks/pre-commit", "scripts/check", "etc/git.inc"]
        for name in files:
            self.write(name, "#\n")
        self.git("config", "core.hooksPath", "tools/hooks")
        self.git("config", "include.path", "../etc/git.inc")
        self.folder("home/project/.git/hooks")
        os.symlink("../../scripts/check", f"{self.project}/.git/hooks/pre-push")
        self.sandbox("a")
        self.inside("a", "for f in tools scripts etc; do ! mv $f x || exit; done")
        self.do("a", "touch tools/new; git add tools/new; git mv tools/new scripts/new")
        self.expect_unchanged("a", *files)
        self.inside("a", "mv .claude .vscode /tmp; mkdir .claude; echo x >.claude/settings.json")
        self.assertEqual([self.read(name) for name in files], ["#\n"] * len(files))
        self.assertEqual(self.alarms("a"), "")

    def test_there_is_no_namespace_from_which_to_rename_a_mount_point(self):
        result = self.script("unshare -U true")
        self.assertEqual(result.returncode, 1)
        self.assertIn("Operation not permitted", result.stderr)

    def test_a_subfolder_has_the_hooks_of_its_repository_protected(self):
        self.write("src/.husky/_/pre-commit", "")
        self.write("src/.husky/pre-commit", "")
        os.symlink("..", f"{self.project}/src/.vscode")
        self.git("config", "core.hooksPath", "src/.husky/_")
        self.sandbox("a", "src")
        self.expect_unchanged("a", ".husky/pre-commit", ".husky/_/pre-commit")
        self.inside("a", "touch new")

    def test_what_is_created_is_raised(self):
        self.sandbox("a")
        events = self.spawn("events")
        self.addCleanup(events.communicate)
        self.addCleanup(events.kill)
        for name in ".abx.yaml", ".mcp.json", ".envrc":
            self.inside("a", f"echo >{name}")
            self.expect_alarm("a", f"{self.project}/{name} was created")
            self.assertIn(name, self.sessions()["a"]["warnings"][0])
            self.expect_unchanged("a", name)
        until(lambda: b".envrc was created" in events.stdout.readline(), "the event")
        self.assertIn(".vscode", self.script("ln -s src .vscode").stderr)

    def test_the_cockpit_shows_an_alarm_and_the_shell_gets_it_too(self):
        terminal = Tmux(
            self, "abx-tui run -- sh -c 'touch .envrc; read a; touch .mcp.json'", cols=200
        )
        terminal.expect("CHECK FILES")
        terminal.keys("Enter")
        terminal.expect(f"abx-tui: run-project: {self.project}/.mcp.json was created")

    def test_a_file_that_the_host_replaces_is_protected_again(self):
        self.write(".envrc", "old")
        self.sandbox("a")
        os.rename(self.write("new", "new"), f"{self.project}/.envrc")
        self.expect_alarm("a", ".envrc was replaced")
        self.expect_unchanged("a", ".envrc")
        self.assertEqual(self.read(".envrc"), "new")

    def test_a_new_repository_is_raised_and_works(self):
        script = "git init -q && touch a && git add a && git commit -qm a"
        result = self.script(script, self.folder("plain"))
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("plain/.git was created", result.stderr)

    def test_a_restart_protects_a_repository_that_the_user_made_later(self):
        plain = self.folder("plain")
        self.sandbox("a", plain)
        self.repository(plain)
        self.expect_alarm("a", "restart the session to protect it")
        self.abx("restart", "a")
        self.plant("a")
        self.assertFalse(self.fired(plain))

    def test_nothing_is_left_behind_and_a_dry_run_changes_nothing(self):
        before = self.tree()
        self.assertIn("destination=/workspace/project/.git,ro=true", self.abx("shell", "--dry-run"))
        self.assertEqual(self.tree(), before)
        self.sandbox("a", "--network", "proxy")
        self.inside("a", "git status && mkdir -p .git/a/b && chmod 0 .git/a/b .git/a")
        self.assertEqual(self.tree(), before)
        self.abx("stop", "a")
        self.assertEqual(self.tree(), before)
        self.assertEqual(glob.glob(f"{self.state}/sessions/*"), [])


class Projects(Protect):
    def hold_and_replace(self, doomed):
        self.commit({".envrc": "mine\n"})
        self.succeeds("echo old >.envrc; mkdir -p .git/hooks; echo old >.git/hooks/pre-push")
        self.assertEqual(self.succeeds("cat .envrc .git/hooks/pre-push"), "old\nold\n")
        subprocess.run(["rm", "-rf", doomed], check=True)
        self.repository(self.project)
        self.commit({".envrc": "new\n"})

    def test_held_changes_are_set_aside_for_a_new_project_at_the_same_path(self):
        self.hold_and_replace(self.project)
        self.sandbox("a")
        self.assertEqual(self.do("a", "cat .envrc; test ! -e .git/hooks/pre-push"), "new\n")
        self.assertIn("held/discarded", self.sessions()["a"]["warnings"][0])
        (kept,) = glob.glob(f"{self.state}/held/discarded/*{self.project}/.envrc")
        self.assertEqual(self.read(kept), "old\n")

    def test_those_of_a_replaced_repository_cannot_be_applied(self):
        self.hold_and_replace(f"{self.project}/.git")
        result = self.call("held")
        self.assertEqual(result.stdout, ".envrc\n")
        self.assertIn(".git has been replaced", result.stderr)

    def test_a_launch_warns_of_borrowed_objects(self):
        self.git("clone", "-q", "--shared", ".", "../clone")
        self.assertIn("git repack -a -d", self.script("true", "../clone").stderr)
        self.write("../clone/.git/objects/info/alternates", "../../../project/.git/objects\n")
        result = self.script("git log", "../clone", "--dir", self.project)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertNotIn("repack", result.stderr)


if __name__ == "__main__":
    harness.main()
