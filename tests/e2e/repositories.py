"""A project that is a git repository, and a sandbox image that has git."""

import functools
import os
import re
import shutil
import subprocess
import tempfile

from harness import Case, SandboxCase, find, require

LINES = "".join(f"line {number}\n" for number in range(1, 21))
GIT_IMAGE = "localhost/abx-tui/test-git"


class RepositoryCase(Case):
    """The project is on "main", with one commit."""

    where = ("--sandbox", "off")

    def setUp(self):
        require(find("git"), "git is not installed")
        super().setUp()
        self.write("../.gitconfig", "[user]\nname = Test User\nemail = user@example.com\n")
        self.git("init", "-q", "-b", "main")
        self.base = self.commit({"a.txt": LINES, "src/b.c": "int b;\n", ".gitignore": "*.o\n"})

    def git(self, *args, cwd=None, check=True):
        result = subprocess.run(
            ["git", *args], cwd=cwd or self.project, env=self.env, capture_output=True, text=True
        )
        self.assertFalse(check and result.returncode, f"git {args}: {result.stderr}")
        return result.stdout.rstrip("\n")

    def commit(self, files, cwd=None):
        for name, content in files.items():
            self.write(os.path.join(cwd or "", name), content)
        self.git("add", "-A", cwd=cwd)
        self.git("commit", "-qm", f"Write {', '.join(files)}", cwd=cwd)
        return self.git("rev-parse", "HEAD", cwd=cwd)

    def launch(self, name, *options):
        return ("run", "--worktree", "--detach", "--name", name, *self.where, *options, "--")

    def work(self, name, script="true", *options):
        """Runs a script to its end in a new workspace, and gives the checkout's path."""
        self.abx(*self.launch(name, *options), "sh", "-ec", script)
        self.assertEqual(self.wait_exit(name), 0, self.abx("capture", name))
        return self.sessions()[name]["dir"]

    def agent(self, name, *options):
        """Starts a session that stays, and keeps what it is sent in its file "sent.o"."""
        self.abx(*self.launch(name, *options), "sh", "-c", "exec cat >sent.o")
        return self.sessions()[name]["dir"]

    def do(self, name, script):
        return self.abx("exec", name, "--", "sh", "-ec", script)

    def about(self, name):
        return self.sessions()[name]["workspace"]

    def figures(self, name):
        about = self.about(name)
        keys = "commits_ahead", "files_changed", "lines_added", "lines_removed"
        return tuple(about[key] for key in keys)

    def files_on(self, branch):
        return self.git("ls-tree", "-r", "--name-only", branch).split("\n")

    def refs(self):
        return self.git("for-each-ref", "--format=%(refname) %(objectname)")

    def users_checkout(self):
        return [self.git(*args.split()) for args in ("status -sb", "rev-parse HEAD", "diff HEAD")]


@functools.cache
def git_image_files(*more):
    """busybox, and this machine's git and more programs with their libraries."""
    programs = [find(name) for name in ("git", "busybox", *more)]
    libraries = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    return programs, set(re.findall(r"(/\S+) \(0x", libraries))


class SandboxedRepositoryCase(RepositoryCase, SandboxCase):
    image = None

    def setUp(self):
        super().setUp()
        if not SandboxedRepositoryCase.image:
            SandboxedRepositoryCase.image = self.make_image()
        self.where = ("--network-off", "--image", self.image)

    def make_image(self, *more):
        image = "-".join([f"{GIT_IMAGE}:{self.git('version').split()[2]}", *more])
        if self.podman("images", "--quiet", image, check=False):
            return image
        programs, libraries = git_image_files(*more)
        with tempfile.TemporaryDirectory() as scratch:
            root = f"{scratch}/root"
            for source, target in [(p, f"/bin/{os.path.basename(p)}") for p in programs] + [
                (library, library) for library in libraries
            ]:
                os.makedirs(os.path.dirname(root + target), exist_ok=True)
                shutil.copy(source, root + target)
            for applet in subprocess.check_output([programs[1], "--list"], text=True).split():
                if applet != "busybox":
                    os.symlink("busybox", f"{root}/bin/{applet}")
            self.podman("import", "--quiet", shutil.make_archive(root, "tar", root), image)
        return image
