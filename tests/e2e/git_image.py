"""A sandbox image with the whole of this machine's git, and shells that stay open on pipes.

ABX_TESTS_PROTECT=off gives the sandboxes the plain .git. That is the control: a test that
fails with it expects something that git itself does not do.
"""

import contextlib
import fcntl
import os
import re
import select
import shutil
import signal
import subprocess
import tempfile

from harness import PATIENCE, SandboxCase, find, is_alive
from repositories import RepositoryCase

IMAGE = "localhost/abx-tui/test-whole-git"
PROTECT = os.environ.get("ABX_TESTS_PROTECT", "on")


def output(*command):
    return subprocess.run(command, env={}, capture_output=True, text=True).stdout


def fill_image(root, helpers):
    """git finds its helpers and templates by the paths that it was built with."""
    templates = os.path.normpath(output(find("git"), "--man-path").strip() + "/../git-core")
    for folder in helpers, templates:
        shutil.copytree(folder, root + folder, symlinks=True)
    for folder in "bin", "tmp":
        os.makedirs(f"{root}/{folder}")
    os.chmod(f"{root}/tmp", 0o1777)

    for name in "git", "busybox":
        shutil.copy(find(name), f"{root}/bin/{name}")
    for applet in set(output(find("busybox"), "--list").split()) - {"busybox"}:
        os.symlink("busybox", f"{root}/bin/{applet}")
    for entry in os.scandir(helpers):
        # Some distributions link the helpers to /usr/bin/git, which the image lacks.
        if entry.is_symlink() and os.path.samefile(entry.path, find("git")):
            os.remove(root + entry.path)
            os.symlink("/bin/git", root + entry.path)

    programs = [e.path for e in os.scandir(helpers) if e.is_file(follow_symlinks=False)]
    needed = output(find("ldd"), find("git"), find("busybox"), *programs)
    for library in set(re.findall(r"(/\S+) \(0x", needed)):
        os.makedirs(os.path.dirname(root + library), exist_ok=True)
        shutil.copy(library, root + library)


class Shell:
    """Runs scripts one after another, without the cost of an `exec` for each."""

    END = re.compile(rb"\n--exit (\d+)--\n\Z")

    def __init__(self, process):
        self.process = process

    def send(self, script):
        line = f"(\n{script}\n) </dev/null 2>&1; printf '\\n--exit %d--\\n' $?\n"
        self.script = script
        self.process.stdin.write(line.encode())
        self.process.stdin.flush()

    def receive(self, seconds=PATIENCE):
        """The exit code and the output of the script that was sent."""
        data, pipe = b"", self.process.stdout.fileno()
        while not (end := self.END.search(data)):
            ready = select.select([pipe], [], [], seconds)[0]
            if not (more := ready and os.read(pipe, 1 << 16)):
                problem = "ended" if ready else "hangs"
                raise AssertionError(f"the shell {problem} in {self.script!r}, after {data!r}")
            data += more
        return int(end[1]), data[: end.start()].decode(errors="replace")

    def run(self, script, seconds=PATIENCE):
        self.send(script)
        return self.receive(seconds)


class WholeGitCase(RepositoryCase, SandboxCase):
    """Sandboxes have that image and no network by default."""

    image = None

    def setUp(self):
        super().setUp()
        if not WholeGitCase.image:
            WholeGitCase.image = self.make_image()
        self.settings(f"image: {self.image}\nnetwork: off\nprotect: {PROTECT}\n")
        self.env["GIT_CONFIG_NOSYSTEM"] = "1"  # The image has no /etc/gitconfig either.

    def make_image(self):
        image = f"{IMAGE}:{self.git('version').split()[2]}"
        helpers = self.git("--exec-path")
        # A second import would take the tag from an image that is in use. Every test process
        # can open this folder, so it serves as the lock.
        lock = os.open(helpers, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.podman("images", "--quiet", image, check=False):
                with tempfile.TemporaryDirectory() as scratch:
                    root = f"{scratch}/root"
                    fill_image(root, helpers)
                    self.podman("import", "--quiet", shutil.make_archive(root, "tar", root), image)
        finally:
            os.close(lock)
        return image

    def background(self, *command, cwd=None, **options):
        """Starts a process on the host, which ends with the test, as do its children."""
        process = subprocess.Popen(
            command, cwd=cwd or self.project, env=self.env, start_new_session=True, **options
        )

        def end():
            with process:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)

        self.addCleanup(end)
        return process

    def filters(self):
        """The ids of abx-protect and of its abx-gitfs, for each sandbox that has both."""
        protectors, children = set(), {}
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(OSError):
                program, *args = self.read(f"/proc/{pid}/cmdline").split("\0")
                name, _, rest = self.read(f"/proc/{pid}/stat").partition("(")[2].rpartition(")")
                if name == "abx-gitfs" and is_alive(pid):
                    children[int(rest.split()[1])] = pid
                elif program.endswith("abx-protect"):
                    if any(arg.startswith(f"{self.state}/") for arg in args):
                        protectors.add(pid)
        return [(pid, children[pid]) for pid in sorted(protectors) if pid in children]

    def host_shell(self, cwd=None):
        """The same shell as the sandboxes have."""
        return Shell(self.background(find("busybox"), "sh", cwd=cwd, stdin=-1, stdout=-1))

    def sandbox_shell(self, name):
        """Starts the sandbox too."""
        self.sandbox(name)
        command = self.program, "exec", name, "--", "sh"
        return Shell(self.background(*command, stdin=-1, stdout=-1, stderr=subprocess.STDOUT))
