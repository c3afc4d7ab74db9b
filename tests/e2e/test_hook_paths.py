"""What a link or a git setting leads the host to is protected, whenever that came about."""

import harness
from gitbox import GitCase
from harness import until


class Paths(GitCase):
    def expect_covered(self, path):
        mount = f" /workspace/project/{path} "
        until(lambda: mount in self.do("a", "grep fuse /proc/self/mountinfo"), f"a view of {path}")

    def expect_held(self, path):
        before = self.read(path)
        self.do("a", f"echo planted >>{path}; grep -q planted {path}")
        self.assertEqual(self.read(path), before)

    def warnings(self):
        return "\n".join(self.sessions()["a"]["warnings"])


class Links(Paths):
    def setUp(self):
        super().setUp()
        self.commit({"scripts/check": "#\n", "shared/h.sh": "#\n", ".claude/a/b/keep": ""})
        self.folder("home/project/.git/hooks")

    def test_a_hook_that_is_applied(self):
        self.sandbox("a")
        self.do("a", "ln -s ../../scripts/check .git/hooks/pre-commit")
        self.abx("held", "apply", ".")
        self.expect_covered("scripts/check")
        self.expect_held("scripts/check")
        self.expect_questions("a", "scripts/check")

    def test_links_that_the_host_makes(self):
        self.commit({"deep": "#\n", "env": "#\n"})
        self.sandbox("a")
        self.outside("ln -s ../../scripts/check .git/hooks/pre-commit")
        self.expect_covered("scripts/check")
        self.outside("mkdir .claude/a/c; ln -s ../../../deep .claude/a/c/run")
        self.expect_covered("deep")
        self.outside("ln -s ../shared .claude/hooks")
        self.expect_covered("shared")
        self.assertEqual(self.questions("a"), {})

    def test_a_target_that_was_changed_before_the_link_came_is_raised(self):
        self.sandbox("a")
        self.do("a", "echo planted >>scripts/check")
        self.outside("ln -s ../../scripts/check .git/hooks/pre-commit")
        self.expect_questions("a", "scripts/check")

    def test_a_link_in_question_is_followed_once_it_is_kept(self):
        self.sandbox("a")
        self.do("a", "ln -s scripts/check .envrc")
        self.expect_questions("a", ".envrc")
        self.assertNotIn("scripts/check", self.do("a", "cat /proc/self/mountinfo"))
        self.abx("answer", "a", str(self.questions("a")[".envrc"]["id"]), "apply")
        self.expect_covered("scripts/check")

    def test_a_link_to_a_folder_or_deep_in_one(self):
        self.outside("ln -s ../shared .claude/hooks; ln -s ../../../scripts/check .claude/a/b/run")
        self.sandbox("a")
        self.expect_held(".claude/hooks/h.sh")
        self.expect_held("scripts/check")
        self.expect_questions("a", "scripts/check", "shared/h.sh")

    def test_a_link_to_a_checkout_or_a_huge_folder_gives_a_warning(self):
        self.repository(self.folder("home/project/vendor/inner"))
        self.outside("mkdir huge; cd huge; seq 2001 | xargs touch")
        self.outside("cd .claude; ln -s .. root; ln -s ../huge ../vendor .")
        self.sandbox("a")
        self.do("a", "touch new huge/new vendor/new")
        for folder in "", "/huge", "/vendor":
            self.assertTrue(self.exists(f".{folder}/new"))
            self.assertIn(f"changes to {self.project}{folder} are not held", self.warnings())

    def test_a_target_that_the_filter_shares_gives_a_warning(self):
        self.outside("touch .git/description; ln -s ../description .git/hooks/pre-push")
        self.sandbox("a")
        self.assertIn(".git/description are not held", self.warnings())

    def test_a_hook_that_links_to_a_sample(self):
        self.write(".git/hooks/pre-commit.sample", "#\n")
        self.outside("ln -s pre-commit.sample .git/hooks/pre-commit")
        self.sandbox("a")
        self.expect_held(".git/hooks/pre-commit")
        self.assertEqual(self.abx("held"), "")


class Settings(Paths):
    def setUp(self):
        super().setUp()
        self.commit({f"{name}/pre-commit": "#\n" for name in ("one", "two", "three")})

    def test_the_worktrees_own(self):
        self.git("config", "extensions.worktreeConfig", "true")
        self.sandbox("a")
        self.git("config", "--worktree", "core.hooksPath", "one")
        self.expect_covered("one")
        self.expect_held("one/pre-commit")

    def test_the_users_and_what_they_include(self):
        self.git("config", "--global", "pull.ff", "only")
        self.folder("home/later")
        self.sandbox("a")
        self.git("config", "--global", "core.hooksPath", "one")
        self.expect_covered("one")
        self.git("config", "--global", "include.path", "later/more")
        self.git("config", "--global", "core.hooksPath", "two")
        self.expect_covered("two")
        self.write(f"{self.home}/later/more", "[core]\nhooksPath = three\n")
        self.expect_covered("three")

    def test_those_of_a_branch(self):
        more = self.write(f"{self.home}/more", "[core]\nhooksPath = one\n")
        self.git("config", "includeIf.onbranch:topic.path", more)
        self.sandbox("a")
        self.git("switch", "-qc", "topic")
        self.expect_covered("one")


class Names(Paths):
    def test_each_config_of_a_hook_manager(self):
        files = ["lefthook-local.yml", ".lefthook.toml", "lefthook.yaml", ".config/lefthook.json"]
        files += [".lefthook/pre-commit/a", ".lefthook-local/pre-commit/a"]
        files += [".pre-commit-config.yml", "prek.toml"]
        self.commit({name: "#\n" for name in files})
        self.sandbox("a")
        for name in files:
            self.expect_held(name)
        self.do("a", "touch .config/other")
        self.assertTrue(self.exists(".config/other"))

    def test_one_that_comes_with_its_folder_is_raised(self):
        self.sandbox("a")
        self.do("a", "mkdir new; echo x >new/lefthook.yml; mv new .config")
        self.expect_questions("a", ".config/lefthook.yml")

    def test_the_names_that_git_init_tries_in_a_new_submodule(self):
        self.repository(self.folder("home/project/sources.o/library"))
        self.sandbox("a")
        self.do("a", "mkdir -p .git/modules/a; cd .git/modules/a; touch tAb3xYz; rm tAb3xYz")
        self.do("a", "cd .git/modules/a; ln -s testing tAb3xYz; test -L tAb3xYz")
        self.assertFalse(self.exists(".git/modules/a/tAb3xYz"))
        add = "git -c protocol.file.allow=always submodule add -q $PWD/sources.o/library"
        self.do("a", f"{add} vendor/tinyxml; git commit -qm Library")
        self.assertEqual(self.git("-C", "vendor/tinyxml", "ls-files"), "file")
        self.assertNotIn("symlinks", self.do("a", "git -C vendor/tinyxml config -l"))
        self.assertNotIn("sample", self.abx("held"))


if __name__ == "__main__":
    harness.main()
