"""The user's git settings, filters and hooks in a sandbox, and launches below a checkout's top."""

import json
import os

import harness
from harness import find, require
from repositories import SandboxedRepositoryCase
from terminals import Pty

INTEGRATION = "abx/integration"
POINTER = "version https://git-lfs.github.com/spec/v1"
# What husky 9 generates, in short.
HUSKY = {
    ".husky/_/.gitignore": "*",
    ".husky/_/pre-commit": '#!/bin/sh\n. "$(dirname "$0")/h"',
    ".husky/_/h": 's=$(dirname "$(dirname "$0")")/$(basename "$0")\n'
    'export PATH="node_modules/.bin:$PATH"\nsh -e "$s" "$@"\n',
}


class Case(SandboxedRepositoryCase):
    def attempt(self, script, *options, **more):
        return self.call("run", *self.where, *options, "--", "sh", "-ec", script, **more)

    def run_inside(self, script, *options, **more):
        result = self.attempt(script, *options, **more)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def users(self, key, value):
        self.git("config", "--global", key, value)


class Settings(Case):
    def test_what_the_user_ignores_is_not_committed(self):
        script = "echo s >.env.local; echo n >new; git add -A; git commit -qm new; git ls-files"
        self.write("../.config/git/ignore", ".env.local\n")
        for options in ["--worktree"], []:
            self.assertEqual(
                self.run_inside(script, *options).split(), [".gitignore", "a.txt", "new", "src/b.c"]
            )
        os.symlink(self.write("../dotfiles/ignore", "*.log\n"), f"{self.home}/.ignore")
        self.users("core.excludesFile", "~/.ignore")
        self.assertEqual(self.run_inside("git check-ignore a.log .env.local"), "a.log\n")

    def test_an_agent_cannot_choose_the_file_that_is_brought_in(self):
        secret = self.write("../secret", "made-up-secret\n")
        os.symlink(secret, f"{self.project}/ignore")
        self.users("core.excludesFile", f"{self.project}/ignore")
        self.git("config", "core.attributesFile", secret)
        result = self.attempt("cat ${GIT_CONFIG_SYSTEM%/*}/*")
        self.assertIn("Test User", result.stdout)
        self.assertNotIn("made-up-secret", result.stdout)
        self.assertIn(f"ignore file {self.project}/ignore is left out", result.stderr)

    def test_harmless_settings_come_along_and_no_others(self):
        odd = 'Zoë "Z" \\ #1; $(x)'
        for key, value in {
            "user.name": odd,
            "pull.rebase": "true",
            "alias.last": "log -1\n--format='%s'",
            "alias.up": "!made-up",
            "alias.paged": "-c core.pager=made-up log",
            "credential.helper": "made-up",
            "url.https://made-up@example.com/.insteadOf": "x:",
            "core.editor": "made-up",
            "filter.mine.clean": "made-up",
        }.items():
            self.users(key, value)
        script = "git config user.name; git config pull.rebase; git last"
        self.assertEqual(self.run_inside(script), f"{odd}\ntrue\n{self.git('last')}\n")
        self.assertNotIn("made-up", self.run_inside("git config -l; env; cat $GIT_CONFIG_SYSTEM"))

    def test_precedence_is_as_outside(self):
        self.users("pull.ff", "only")
        self.users("push.default", "current")
        self.git("config", "pull.ff", "false")
        script = """git config --global pull.ff true; git config pull.ff
            git config --global push.default nothing; git config push.default
            git config --global user.email later@example.com; git config user.name Later
            git commit -q --allow-empty -m empty; git log -1 --format='%an %ce'"""
        for options in ["--worktree"], []:
            self.assertEqual(
                self.run_inside(script, *options), "false\nnothing\nLater later@example.com\n"
            )

    def test_each_repository_has_the_identity_of_its_includeif(self):
        work = self.write("../work.inc", "[user]\nemail = work@example.com\n")
        self.users("includeIf.gitdir:~/project/.path", work)
        self.git("init", "-q", other := self.folder("home/other"))
        script = "git config user.email; git -C /workspace/other config user.email"
        self.assertEqual(
            self.run_inside(script, "--dir", other), "work@example.com\nuser@example.com\n"
        )
        self.assertEqual(
            self.run_inside("git config user.email", "--worktree"), "work@example.com\n"
        )

    def test_line_endings_and_attributes(self):
        self.users("core.autocrlf", "true")
        self.write("../.config/git/attributes", "*.raw -text\n*.txt -diff\n")
        script = r"""rm a.txt; git checkout -q a.txt; grep -q "$(printf '\r')" a.txt
            printf 'x\r\n' | tee one.txt >one.raw; git add -A; git commit -qm one
            printf 'y\r\n' | tee two.txt >two.raw"""
        checkout = self.work("a", script)
        self.assertEqual(self.read(f"{checkout}/src/b.c"), "int b;\r\n")
        self.assertEqual(self.figures("a"), (1, 4, 4, 0))
        self.abx("merge", "a")
        self.run_inside(script)
        for commit, stem in (INTEGRATION, "one"), (INTEGRATION, "two"), ("main", "one"):
            sizes = [self.git("cat-file", "-s", f"{commit}:{stem}.{e}") for e in ("txt", "raw")]
            self.assertEqual(sizes, ["2", "3"])

    def test_a_workspace_of_an_earlier_release_keeps_the_users_name(self):
        self.agent("a")
        folder = f"{self.state}/workspaces/{self.about('a')['id']}"
        self.abx("stop", "a")
        record = json.loads(self.read(f"{folder}/workspace.json"))
        del record["git_settings"]
        self.write(f"{folder}/workspace.json", json.dumps(record))
        self.git("config", "--file", f"{folder}/private/config", "user.name", "abx-tui")
        self.abx("restart", "a")
        self.assertIn("Test User", self.do("a", "git var GIT_AUTHOR_IDENT"))

    def test_a_broken_configuration_is_reported(self):
        self.write(".git/config", "[broken")
        result = self.attempt("cd /; git config user.name")
        self.assertEqual(result.stdout, "Test User\n")
        self.assertIn("cannot read git's settings", result.stderr)


class Filters(Case):
    def use_lfs(self):
        require(find("git-lfs"), "git-lfs is not installed")
        self.git("lfs", "install")
        self.git("lfs", "track", "*.bin")
        self.commit({"big.bin": "first\n"})

    def test_lfs_works_where_the_image_has_it(self):
        self.use_lfs()
        self.where = ("--network-off", "--image", self.make_image("git-lfs"))
        result = self.attempt(
            """touch big.bin; echo more >>a.txt; git commit -qam touched
            echo second >big.bin; git commit -qam second; git checkout -q HEAD~ big.bin
            cat big.bin; git reset -q --hard"""
        )
        self.assertEqual((result.returncode, result.stdout), (0, "first\n"), result.stderr)
        self.assertNotIn("lacks", result.stderr)
        self.assertEqual(self.git("diff", "--name-only", "main~2", "main~"), "a.txt")
        self.assertIn(POINTER, self.git("show", "main:big.bin"))
        self.assertEqual(self.git("cat-file", "--filters", "main:big.bin"), "second")

    def test_an_image_without_lfs_cannot_commit_the_raw_file(self):
        self.use_lfs()
        result = self.attempt("touch big.bin; echo more >>a.txt; git commit -qam touched")
        self.assertIn("the image lacks git-lfs", result.stderr)
        self.assertIn('big.bin needs the git filter "lfs"', result.stderr)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(POINTER, self.git("show", "main:big.bin"))

    def test_a_missing_filter_of_the_user_or_the_repository_stops_the_commit(self):
        self.commit({".gitattributes": "*.key filter=crypt\n"})
        for scope in "--global", "--local":
            self.git("config", scope, "filter.crypt.clean", "/usr/bin/base64")
            self.git("config", scope, "filter.crypt.required", "false")
            for options in ["--worktree"], []:
                result = self.attempt("echo plain >a.key; git add a.key", *options)
                self.assertIn("clean filter 'crypt' failed", result.stderr)
        self.git("config", "filter.crypt.clean", "tr a-z A-Z")
        script = "git add a.key; rm a.key; git checkout -q a.key; cat a.key"
        self.assertEqual(self.run_inside(script), "PLAIN\n")

    def test_a_workspace_with_pointers_works_with_and_without_lfs(self):
        self.use_lfs()
        script = f"""touch big.bin; echo more >>a.txt; git commit -qam touched
            rm big.bin; git checkout -q big.bin; grep -q {POINTER.split()[1]} big.bin"""
        for name, image in ("a", self.image), ("b", self.make_image("git-lfs")):
            self.work(name, script, "--lfs", "pointers", "--image", image)
            self.assertEqual(self.figures(name), (1, 1, 1, 0))

    def test_a_workspace_has_lfs_files_and_merges_their_pointers(self):
        self.use_lfs()
        self.commit({"src/same.bin": "same\n"})
        self.where = ("--network-off", "--image", self.make_image("git-lfs"))
        script = """grep -q first big.bin; test -z "$(git status --porcelain)"; touch src/same.bin
            echo second >big.bin; git commit -qam second
            echo third >big.bin; echo new >src/new.bin; chmod +x src/new.bin"""
        self.work("idle", "true", "--setup", "grep -q first big.bin")
        self.assertEqual(self.figures("idle"), (0, 0, 0, 0))
        self.work("a", script)
        self.assertEqual(self.figures("a")[:2], (1, 2))
        self.abx("merge", "a")
        self.abx("discard", "a")
        for name, content in (
            ("~:big.bin", "second"),
            (":big.bin", "third"),
            (":src/new.bin", "new"),
        ):
            self.assertIn(POINTER, self.git("show", INTEGRATION + name))
            self.assertEqual(self.git("cat-file", "--filters", INTEGRATION + name), content)
        self.assertIn("100755", self.git("ls-tree", INTEGRATION, "src/new.bin"))

    def test_a_forged_lfs_object_is_not_merged(self):
        self.use_lfs()
        script = """echo second >big.bin; git commit -qam second; git rm -q big.bin
            echo forged >$(find .git/lfs/objects -name "$(echo second | sha256sum | cut -c1-64)")"""
        self.work("a", script, "--image", self.make_image("git-lfs"))
        self.refused(1, "its content has changed", "merge", "a")

    def test_a_merge_commits_no_raw_file_for_an_image_that_lacks_the_filter(self):
        self.use_lfs()
        self.commit({".gitattributes": self.read(".gitattributes") + "*.key filter=crypt\n"})
        self.users("filter.crypt.clean", "base64")
        self.users("filter.crypt.required", "true")
        checkout = self.work("a", "grep -q sha256 big.bin; echo raw >big.bin; echo plain >a.key")
        self.assertIn("lacks git-lfs", self.abx("capture", "a"))
        self.refused(1, 'a.key needs the filter "crypt"', "merge", "a")
        os.remove(f"{checkout}/a.key")
        self.abx("merge", "a")
        self.assertIn(POINTER, self.git("show", f"{INTEGRATION}:big.bin"))


class Hooks(Case):
    def use_husky(self, script):
        for name, text in HUSKY.items():
            self.write(name, text, 0o755)
        self.commit({".husky/pre-commit": script})
        self.git("config", "core.hooksPath", ".husky/_")

    def test_huskys_hooks_run(self):
        self.use_husky("echo checked by husky\nif test -e bad; then\nexit 1\nfi\n")
        script = "git commit -q --allow-empty -m a; touch bad; ! git commit --allow-empty -m b"
        for options in ["--worktree", "--name", "a"], []:
            result = self.attempt(script + " || exit 9; rm bad", *options)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(result.stderr.count("checked by husky"), 2)
            self.assertNotIn("lacks", result.stderr)
        self.assertEqual(self.figures("a"), (1, 0, 0, 0))

    def test_the_launch_names_what_a_hook_lacks(self):
        self.write(".git/hooks/commit-msg", "#!/usr/bin/env ruby\nputs 1\n", 0o755)
        self.write(".git/hooks/pre-commit", "#!/bin/sh\n# File generated by pre-commit\n", 0o755)
        self.write(".git/hooks/pre-push", "#!/usr/bin/env perl\n", 0o644)
        said = self.attempt("true").stderr
        self.assertIn("the image lacks ruby, which the commit-msg hook needs", said)
        self.assertIn("the image lacks pre-commit, which the pre-commit hook needs", said)
        self.assertNotIn("perl", said)
        for hook in "commit-msg", "pre-commit":
            os.remove(f"{self.project}/.git/hooks/{hook}")
        self.use_husky("lint-staged\nnpm test\n")
        self.write("node_modules/.bin/lint-staged", "#!/bin/sh\n", 0o755)
        said = self.attempt("true").stderr
        self.assertIn("lacks npm", said)
        self.assertNotIn("lint-staged", said)
        self.assertIn("lacks lint-staged", self.attempt("true", "--worktree").stderr)

    def test_the_users_own_hooks_stay_outside(self):
        self.users("core.hooksPath", hooks := self.folder("home/hooks"))
        self.assertIn(f"hooks in {hooks} do not run", self.attempt("true").stderr)


class Places(Case):
    COMMIT = "echo new >new; git add new; git commit -qm inside; git status --porcelain"

    def add_submodule(self):
        self.git("init", "-q", "-b", "main", origin := self.folder("origin"))
        self.commit({"lib/c.c": "int c;\n"}, cwd=origin)
        self.git("-c", "protocol.file.allow=always", "submodule", "add", origin, "libs/one")
        self.commit({})
        return f"{self.project}/libs/one"

    def commits_in(self, folder):
        self.assertEqual(self.run_inside(self.COMMIT, folder, "--linked-git", "mount"), "")
        self.assertEqual(self.git("log", "-1", "--format=%s", "--", "new", cwd=folder), "inside")

    def test_without_a_terminal_a_subfolder_starts_with_a_warning(self):
        result = self.attempt("pwd; ls ..", "src")
        self.assertEqual((result.returncode, result.stdout), (0, "/workspace/src\nsrc\n"))
        self.assertIn("git will not work in the sandbox", result.stderr)
        self.assertIn("--linked-git mount", result.stderr)

    def test_a_terminal_is_asked(self):
        terminal = Pty(self, "run", "src", *self.where, "--dry-run", "--", "true")
        terminal.expect(b"is a subfolder of")
        terminal.send(b"y\n")
        terminal.expect(f"--workdir {self.project}/src".encode())

    def test_a_subfolder_gets_its_checkout(self):
        self.commits_in(f"{self.project}/src")
        self.sandbox("a", "src", "--image", self.image, "--linked-git", "mount")
        self.abx("server", "restart")
        self.assertEqual(self.inside("a", "git rev-parse --show-prefix"), "src/\n")
        script = "! touch new && ! touch ../new"
        self.run_inside(script, "src", "--dir", "src:ro", "--linked-git", "mount")

    def test_a_subfolder_of_a_linked_worktree(self):
        self.git("worktree", "add", "-q", "../one")
        self.commits_in(f"{self.home}/one/src")

    def test_a_submodule_gets_its_own_repository_only(self):
        module = self.add_submodule()
        self.assertIn(f"{module} is a submodule", self.attempt("true", module).stderr)
        self.commits_in(module)
        self.commits_in(f"{module}/lib")
        script = f"test ! -e {self.project}/a.txt -a ! -e {self.project}/.git/HEAD"
        self.run_inside(script, module, "--linked-git", "mount")

    def test_a_forged_pointer_or_a_home_folder_is_not_mounted(self):
        self.add_submodule()
        self.write("src/.git", "gitdir: ../.git/modules/libs/one\n")
        self.git("init", "-q", self.home)
        for folder, why in ("src", "does not name this folder"), (self.folder("home/x"), "home"):
            result = self.attempt(f"test ! -e {self.home}", folder, "--linked-git", "mount")
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertRegex(result.stderr, f"git will not work.*{why}")


if __name__ == "__main__":
    harness.main()
