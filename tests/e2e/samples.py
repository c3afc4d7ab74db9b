"""
The stored samples, and the folder that they were made in. Names and digests in them depend on its
path, so it is the same everywhere: /srv, covered with a tmpfs in the test's own mount namespace.
"""

import glob
import json
import os
import re
import shutil
import subprocess

from harness import PROGRAM, SYSTEM_PATH, SandboxCase, require
from mounts import own_mounts

SOURCE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
SAMPLES = f"{SOURCE}/tests/endurance/samples"
PLACE = "/srv"
STATE, CONFIG, PROJECT = f"{PLACE}/abx/state", f"{PLACE}/abx/config", f"{PLACE}/home/project"
# git would track neither of these as it is.
GIT, STORED_GIT, EMPTY = ".git", "dot-git", "empty-folder"


def format_versions():
    """Each constant that numbers a format or a protocol."""
    found = {}
    for folder in "backend", "bpf", "tui", "vt":
        for path in sorted(glob.glob(f"{SOURCE}/{folder}/**/*.[ch]", recursive=True)):
            with open(path, encoding="utf-8") as file:
                for name, number in re.findall(r"^ +(\w*VERSION) = (\d+)", file.read(), re.M):
                    found[f"{os.path.relpath(path, SOURCE)} {name}"] = int(number)
    return found


def numbered():
    """The sets, oldest first."""
    return sorted(os.listdir(SAMPLES), key=int)


def store(folder):
    """What is under PLACE, less programs, sockets, process ids, locks, logs and filter state."""
    left_out = re.compile(
        r"(^prefix|/(run|abx-init|staged|push-hooks|pid|protect/filter)|[./](lock|log))(/|$)"
    )
    for top, folders, files in os.walk(PLACE):
        here = os.path.relpath(top, PLACE)
        if left_out.search(here):
            continue
        target = os.path.join(folder, *(STORED_GIT if p == GIT else p for p in here.split("/")))
        files = [f for f in files if os.path.isfile(f"{top}/{f}")]
        files = [f for f in files if not left_out.search(f"{here}/{f}")]
        os.makedirs(target, exist_ok=True)
        for name in files:
            shutil.copyfile(f"{top}/{name}", f"{target}/{STORED_GIT if name == GIT else name}")
        if not files and not folders:
            open(f"{target}/{EMPTY}", "w").close()


def restore(folder):
    for top, _, files in os.walk(folder):
        target = os.path.join(PLACE, os.path.relpath(top, folder).replace(STORED_GIT, GIT))
        os.makedirs(target, 0o700, exist_ok=True)
        for name in set(files) - {EMPTY}:
            shutil.copyfile(f"{top}/{name}", path := f"{target}/{name.replace(STORED_GIT, GIT)}")
            os.chmod(path, 0o600)


class SampleCase(SandboxCase):
    def setUp(self):
        require(own_mounts(), "the samples' folder needs root, in a mount namespace")
        hidden = any(path.startswith(f"{PLACE}/") for path in (PROGRAM, SOURCE))
        require(os.path.isdir(PLACE) and not hidden, f"{PLACE} is missing, or holds the build")
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "samples", PLACE], check=True)
        self.addCleanup(subprocess.run, ["umount", "--lazy", PLACE], check=True)
        super().setUp()
        self.home, self.project, self.state = f"{PLACE}/home", PROJECT, STATE
        self.env.update(HOME=self.home, ABX_HOME=f"{PLACE}/abx")
        self.socket = f"{PLACE}/abx/run/server.sock"
        os.makedirs(PROJECT)

    def hide_machine(self):
        """Runs a copy of the program, so that no path of this machine is stored."""
        lines = self.abx("version", "-v").splitlines()
        parts = dict(line.split(" ", 1) for line in lines)
        self.program = f"{PLACE}/prefix/bin/abx-tui"
        self.write(self.program, self.read(PROGRAM, binary=True), 0o755)
        for name in "abx-init", "abx-egress", "abx-protect":
            content = self.read(f"{os.path.dirname(parts['init'])}/{name}", binary=True)
            self.write(f"{PLACE}/prefix/libexec/abx-tui/{name}", content, 0o755)
        for name in "images", "themes":
            shutil.copytree(f"{parts['data']}/{name}", f"{PLACE}/prefix/share/abx-tui/{name}")
        script = "backend/config/git_filter.sh"
        content = self.read(f"{parts['data']}/{script}")
        self.write(f"{PLACE}/prefix/share/abx-tui/{script}", content, 0o755)
        self.env["PATH"] = f"{PLACE}/prefix/bin:{SYSTEM_PATH}"
        del self.env["ASAN_OPTIONS"], self.env["UBSAN_OPTIONS"]

    def git(self, *args):
        return subprocess.check_output(["git", *args], cwd=PROJECT, env=self.env, text=True).strip()

    def load(self, path):
        return json.loads(self.read(path))
