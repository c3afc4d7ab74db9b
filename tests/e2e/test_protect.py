"""The host never runs what an agent planted in a project that is mounted directly."""

import glob
import hashlib
import os
import struct
import subprocess

import harness
from gitbox import GitCase
from harness import until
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

    def read_only(self, name, *paths):
        for path in paths:
            self.inside(name, f"! (echo x >>{path}) && ! rm {path} && ! mv {path} moved")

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
        self.repository(self.folder("library"))
        self.git(
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "add",
            "-q",
            f"{self.root}/library",
            "deps/library",
        )
        self.git("config", "extensions.worktreeConfig", "true")
        self.git("commit", "-qm", "Library")
        self.sandbox("a")
        self.git("config", "user.name", "Bo")
        until(lambda: self.inside("a", "git config user.name || true") == "Bo\n", "the setting")
        settings = self.read(".git/config")
        self.inside("a", "git -C deps/library log && ! mv deps other && ! rm deps/library/.git")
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

    def test_a_nested_repository_is_kept_out_of_the_index(self):
        self.sandbox("a")
        nest = f"""git init -q nest && cd nest && touch a && git add a && git commit -qm a &&
            cd .. && echo 2 >file && git add . 2>&1 && git commit -qm Nest &&
            git -C nest config core.fsmonitor 'touch {self.marker}; false'"""
        self.inside("a", nest)
        self.expect_alarm("a", "nested repository nest")
        self.assertFalse(self.fired())

    def test_a_submodule_that_is_not_checked_out_stays_empty(self):
        self.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},empty")
        self.folder("home/project/empty")
        self.succeeds("! git init -q empty 2>&1 && ! rmdir empty 2>&1")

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
        script = f"mv forged .git/index; echo >.git/HEAD; ln -s {self.root}/secret .git/MERGE_MSG"
        said = self.script(script).stderr
        for name in "index", "HEAD", "MERGE_MSG":
            self.assertIn(f"wrote a {name} that is damaged or unsafe", said)
        self.assertEqual(self.git("status", "-sb"), "## main")


class Files(Protect):
    def test_what_exists_is_read_only_and_stays_in_place(self):
        files = [".abx.yaml", ".claude/settings.json", ".mcp.json", ".vscode/tasks.json", ".envrc"]
        files += ["tools/hooks/pre-commit", "scripts/check", "etc/git.inc"]
        for name in files:
            self.write(name, "")
        self.git("config", "core.hooksPath", "tools/hooks")
        self.git("config", "include.path", "../etc/git.inc")
        self.folder("home/project/.git/hooks")
        os.symlink("../../scripts/check", f"{self.project}/.git/hooks/pre-push")
        self.sandbox("a")
        self.read_only("a", *files)
        self.inside("a", "for f in .claude .vscode tools scripts etc; do ! mv $f x || exit; done")
        self.inside("a", "! touch .claude/settings.local.json && touch tools/new scripts/new")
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
        self.read_only("a", ".husky/pre-commit", ".husky/_/pre-commit")
        self.inside("a", "touch new")

    def test_what_is_created_is_raised(self):
        self.sandbox("a")
        events = self.spawn("events")
        self.addCleanup(events.communicate)
        self.addCleanup(events.kill)
        self.inside("a", "mkdir .claude && touch .claude/notes")
        for name in ".claude/settings.json", ".abx.yaml", ".mcp.json", ".envrc":
            self.inside("a", f"echo >{name}")
            self.expect_alarm("a", f"{self.project}/{name} was created")
            self.assertIn(name, self.sessions()["a"]["warnings"][0])
            self.read_only("a", name)
        until(lambda: b".envrc was created" in events.stdout.readline(), "the event")
        self.assertIn(".vscode", self.script("mkdir .vscode").stderr)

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
        self.read_only("a", ".envrc")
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
        self.assertIn("destination=/workspace/project/.git ", self.abx("shell", "--dry-run"))
        self.assertEqual(self.tree(), before)
        self.sandbox("a", "--network", "proxy")
        self.inside("a", "git status && mkdir -p .git/a/b && chmod 0 .git/a/b .git/a")
        self.assertEqual(self.tree(), before)
        self.abx("stop", "a")
        self.assertEqual(self.tree(), before)
        self.assertEqual(glob.glob(f"{self.state}/sessions/*"), [])


class Git(Protect):
    def test_git_works_inside_and_the_user_sees_the_result(self):
        self.succeeds(
            """git remote add up https://example.com/up && git remote get-url up
            git checkout -qb topic; echo 2 >file; git commit -qam Second
            git branch gone; git branch -qd gone; git tag v1
            echo 3 >file; git stash -q; echo new >new; git add new; git gc -q"""
        )
        self.assertEqual(self.git("status", "-sb"), "## topic\nA  new")
        self.assertEqual(self.git("log", "-2", "--format=%s", "v1"), "Second\nWrite file")
        self.assertIn("Second", self.git("stash", "list"))
        self.assertRegex(self.git("reflog"), "(?s)commit: Second.*Write file")
        self.assertEqual(self.git("remote"), "")
        self.git("fsck", "--strict")

    def test_both_sides_and_two_sandboxes_follow_each_other(self):
        def expect(name, status):
            until(
                lambda: self.call("exec", name, "--", "git", "status", "-sb").stdout == status, name
            )

        self.sandbox("a")
        self.sandbox("b")
        self.git("checkout", "-qb", "mine")
        self.write("file", "two\n")
        self.git("commit", "-qam", "Second")
        self.git("gc", "-q")
        expect("a", "## mine\n")
        self.inside("a", "git pack-refs --all && touch new && git add new")
        expect("b", "## mine\nA  new\n")
        self.abx("server", "restart")
        self.inside("b", "git commit -qm Third")
        expect("a", "## mine\n")
        self.abx("restart", "a")
        expect("a", "## mine\n")
        self.assertEqual(self.git("log", "-2", "--format=%s"), "Third\nSecond")
        self.assertEqual(self.alarms("a") + self.alarms("b"), "")

    def test_the_agent_can_finish_the_users_merge(self):
        for branch in "topic", "main":
            self.git("checkout", "-qB", branch, "main")
            self.write("file", branch)
            self.git("commit", "-qam", branch)
        subprocess.run(["git", "merge", "topic"], cwd=self.project, env=self.env, stdout=-3)
        self.succeeds("echo both >file; git add file; git commit -q --no-edit")
        self.assertEqual(len(self.git("log", "-1", "--format=%p").split()), 2)
        self.assertNotIn("merg", self.git("status"))

    def test_each_kind_of_index(self):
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


if __name__ == "__main__":
    harness.main()
