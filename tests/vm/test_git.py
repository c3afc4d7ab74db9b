"""The git filter under rootless podman, for a user whose uid is not the sandbox's."""

from guest import GuestCase, until

IMAGE = "localhost/git"
MAKE_IMAGE = f"""
    cd $(mktemp -d)
    mkdir -p bin usr/bin usr/lib/git-core && mkdir -m 1777 tmp
    cp /bin/busybox bin/
    bin/busybox --install bin
    cp /usr/bin/git usr/bin/
    ln -s /usr/bin/git usr/lib/git-core/git
    cp -L --parents $(ldd /usr/bin/git | grep -o '/[^ ]*') .
    tar -c . | podman import --quiet - {IMAGE}
    rm -r $PWD
"""
MAKE_REPOSITORY = """
    ssh-keygen -q -t ed25519 -N '' -f ~/signing
    echo bob@example.com $(cat ~/signing.pub) >~/signers
    cat >~/.gitconfig <<END
[user]
name = Bob
email = bob@example.com
signingKey = ~/signing
[gpg]
format = ssh
[gpg "ssh"]
allowedSignersFile = ~/signers
END
    rm probe git
    git init -q -b main
    mkdir .vscode
    for version in main other; do
        git checkout -q -B $version
        echo $version | tee .vscode/tasks.json >.mcp.json
        git add . && git commit -qm $version
    done
    git switch -q main
    git config --global commit.gpgSign true
"""
COMMIT = "echo $$ >>{0}; git add {0}; git commit -q --no-gpg-sign -m {0}"
STATUS = "git status --porcelain"
PROTECTED = "cat .vscode/tasks.json .mcp.json"
REMEDY = "give /dev/fuse mode 0666"


class Git(GuestCase):
    user = "bob"

    @classmethod
    def setUpClass(cls):
        cls.addClassCleanup(cls.sh, f"cd; rm -rf project .gitconfig sign*; podman rmi -f {IMAGE}")
        super().setUpClass()
        cls.sh(MAKE_IMAGE)
        cls.sh(MAKE_REPOSITORY)
        cls.sandbox("box", "--image", IMAGE)

    def box(self, script):
        return self.inside("box", "set -e\n" + script)

    def test_both_sides_commit_in_turn(self):
        self.assertNotEqual(self.sh("id -u"), self.box("id -u"))
        for _ in range(2):
            self.box(COMMIT.format("inside"))
            self.sh(COMMIT.format("outside"))
        for run in self.sh, self.box:
            self.assertEqual(run(f"{STATUS}; git log -4 --format=%s"), "outside\ninside\n" * 2)
        self.assertEqual(self.sh("git fsck --no-dangling; find . ! -user bob"), "")

    def test_a_planted_hook_and_setting_stay_inside(self):
        plant = """
            printf '#!/bin/sh\\necho hook ran\\n' >.git/hooks/post-commit
            chmod +x .git/hooks/post-commit
            git config core.pager planted
        """
        look = "git commit -q --no-gpg-sign --allow-empty -m x 2>&1; git config core.pager || true"
        self.assertEqual(self.box(plant + look), "hook ran\nplanted\n")
        self.assertEqual(self.sh(look), "")
        self.box("rm .git/hooks/post-commit; git config --unset core.pager")
        until(lambda: not self.session("box")["questions"], "the questions to go")

    def test_a_switch_brings_the_users_protected_files(self):
        for branch in "other", "main":
            look = f"{PROTECTED}; {STATUS}"
            self.assertEqual(self.box(f"git switch -q {branch} 2>&1; {look}"), f"{branch}\n" * 2)
            self.assertEqual(self.sh(look), f"{branch}\n" * 2)

    def test_an_edit_is_held_until_it_is_applied(self):
        self.addCleanup(self.sh, "git checkout -q .")
        for file in ".vscode/tasks.json", ".mcp.json":
            self.assertEqual(self.box(f"sed -i s/main/edited/ {file}; cat {file}"), "edited\n")
            until(lambda: file in str(self.session("box")["questions"]), "the question")
            self.assertEqual(self.sh(f"cat {file}"), "main\n")
            self.abx("answer", "box", "apply")
            until(lambda: self.sh(f"cat {file}") == "edited\n", "the edit on the host")

    def test_a_killed_filter_is_replaced(self):
        self.sh("kill -KILL $(pgrep -u bob -x abx-gitfs)")
        self.box(COMMIT.format("later"))
        self.assertEqual(self.sh(f"{STATUS}; git log -1 --format=%s"), "later\n")

    def test_a_worktree_made_inside_is_valid_outside(self):
        self.addCleanup(self.sh, "echo tree >>.git/info/exclude")
        self.box("git worktree add -q tree; cd tree; " + COMMIT.format("linked"))
        look = f"git worktree prune -v; cd tree; {STATUS}; git log -1 --format=%s"
        self.assertEqual(self.sh(look), "linked\n")

    def test_the_host_signs_a_commit(self):
        self.box("git commit -q --allow-empty -m signed")
        self.assertEqual(self.sh("git log -1 --format='%s %G?'"), "signed G\n")

    def test_without_fuse_git_is_read_only_and_the_remedy_is_named(self):
        self.addCleanup(self.as_root, "chmod 666 /dev/fuse")
        self.as_root("chmod 600 /dev/fuse")
        script = "git log -1 --format=%s other; touch .git/new .mcp.json .vscode/new free; rm free"
        launch = self.call("run", "--network", "off", "--image", IMAGE, "--", "sh", "-c", script)
        said = launch.stdout + launch.stderr
        self.assertEqual((launch.returncode, launch.stdout.split()[:1]), (0, ["other"]), said)
        self.assertEqual(said.count("Read-only file system"), 3, said)
        for text in said, self.call("doctor").stdout:
            self.assertRegex(" ".join(text.split()), f"there is no FUSE.*{REMEDY}")
