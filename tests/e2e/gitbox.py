"""Sandboxes with real git, in an image that is made of this machine's git and busybox."""

import hashlib
import io
import os
import re
import subprocess
import tarfile

import harness


def output(*command):
    return subprocess.check_output(command, text=True)


def image_archive(git):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        for library in re.findall(r"(/\S+) \(0x", output("ldd", git)):
            tar.add(library)
        tar.add(git, "bin/git")
        tar.add(harness.find("busybox"), "bin/busybox")
        links = dict.fromkeys(output(harness.find("busybox"), "--list").split(), "busybox")
        links.update(dict.fromkeys(["git-receive-pack", "git-upload-pack"], "git"))
        for name in links.keys() - {"busybox"}:
            link = tarfile.TarInfo(f"bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, links[name]
            tar.addfile(link)
    return archive.getvalue()


class GitCase(harness.SandboxCase):
    """The project is a repository with one commit on main, and sandboxes have git."""

    image = None

    def setUp(self):
        harness.require(harness.find("git"), "git is not installed")
        super().setUp()
        GitCase.image = GitCase.image or self.make_image(harness.find("git"))
        self.defaults = f"image: {self.image}\nnetwork: off\n"
        self.settings(self.defaults)
        user = "[user]\nname = Ann\nemail = ann@example.com\n[init]\ndefaultBranch = main\n"
        self.write(f"{self.home}/.gitconfig", user + '[protocol "file"]\nallow = always\n')
        self.repository(self.project)

    def make_image(self, git):
        image = "localhost/abx-tui/test-git:" + hashlib.sha1(self.read(git, True)).hexdigest()[:12]
        if subprocess.run(["podman", "image", "exists", image], env=self.env).returncode:
            command = ["podman", "import", "--quiet", "--change", "ENV PATH=/bin", "-", image]
            options = {"env": self.env, "capture_output": True, "check": True}
            subprocess.run(command, input=image_archive(git), **options)
        return image

    def repository(self, path, *options):
        self.write(os.path.join(path, "file"), "one\n")
        for command in ("init", "-q", *options), ("add", "file"), ("commit", "-qm", "First"):
            self.git("-C", path, *command)

    def git(self, *args):
        """As the user would run it."""
        result = subprocess.run(
            ["git", *args], cwd=self.project, env=self.env, capture_output=True, text=True
        )
        self.assertEqual(result.returncode, 0, f"git {args}: {result.stderr}")
        return result.stdout

    def script(self, script, *options):
        """Runs it in a sandbox of its own, to the end."""
        return self.call("run", *options, "--", "sh", "-ec", script)

    def succeeds(self, script, *options):
        result = self.script(script, *options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout
