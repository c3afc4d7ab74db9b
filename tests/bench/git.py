"""What git costs inside a sandbox beside the host, and what the protection adds to a start.

Usage: git.py [FILES [ROUNDS]]
"""

import glob
import os
import statistics
import subprocess
import sys
import time

sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "../e2e"))

from git_image import WholeGitCase  # noqa: E402
from harness import main  # noqa: E402

FILES = int(sys.argv.pop(1)) if sys.argv[1:] else 50000
ROUNDS = int(sys.argv.pop(1)) if sys.argv[1:] else 11
HISTORY = 300  # commits, of ten files each
START_TARGET_MS = 30

# The name, what is done before the clock starts, what is timed, and the target for the ratio.
COMMANDS = [
    ("git status", "true", "git status", 1.3),
    ("git log -p", "true", f"git log -p -{HISTORY}", 1.3),
    ("git add and commit", "echo $EPOCHREALTIME >>a.txt", "git add a.txt; git commit -qm More", 2),
]


def path(number):
    return f"d{number // 2500}/e{number // 25 % 100}/f{number}.c"


def content(number, version):
    lines = [f"int value_{number}_{line} = {line};\n" for line in range(40)]
    lines[version % 40] = f"int version = {version};\n"
    return "".join(lines)


class Git(WholeGitCase):
    def fill(self):
        stream = []
        for version in range(HISTORY + 1):
            stream += ["commit refs/heads/main", f"committer A <a@example.com> {version} +0000"]
            stream += ["data 6", "Change"] + ([] if version else [f"from {self.base}"])
            changed = ((version * 10 + n) * 7919 % FILES for n in range(10))
            for number in changed if version else range(FILES):
                text = content(number, version)
                stream += [f"M 644 inline {path(number)}", f"data {len(text)}", text]
        self.feed("fast-import", "--quiet", data="\n".join(stream).encode())
        self.git("config", "gc.auto", "0")
        self.git("reset", "-q", "--hard")
        self.git("repack", "-adfq")

    def feed(self, *args, data):
        subprocess.run(["git", *args], input=data, cwd=self.project, env=self.env, check=True)

    def unpack(self):
        """git skips the objects that it has, so the packs go first."""
        files = glob.glob(f"{self.project}/.git/objects/pack/*")
        packs = [self.read(file, binary=True) for file in files if file.endswith(".pack")]
        for file in files:
            os.remove(file)
        for pack in packs:
            self.feed("unpack-objects", "-q", data=pack)

    def timed(self, shell, before, command):
        """The same shell reads the clock on both sides, so the way there is not counted."""
        script = f"set -e; {before}; start=$EPOCHREALTIME; {{ {command}; }} >/dev/null"
        code, output = shell.run(f"{script}; echo $start $EPOCHREALTIME", seconds=600)
        self.assertEqual(code, 0, output)
        self.assertRegex(output, r"^[\d.]+ [\d.]+$", "busybox's sh must have $EPOCHREALTIME")
        start, end = map(float, output.split())
        return end - start

    def timed_start(self, protect):
        start = time.monotonic()
        self.sandbox(name := f"s{time.monotonic_ns()}", "--protect", protect)
        seconds = time.monotonic() - start
        self.abx("stop", name)
        return seconds

    def medians(self, measure, *sides):
        """In milliseconds. The sides take turns to be first, and the first round only warms up."""
        os.sync()
        times = {side: [] for side in sides}
        for number in range(ROUNDS + 1):
            for side in sides[:: -1 if number % 2 else 1]:
                times[side].append(measure(side))
        return [1000 * statistics.median(times[side][1:]) for side in sides]

    def report(self, objects):
        print(f"\n{FILES} files, {objects} objects; milliseconds, as the median of {ROUNDS}")
        print(f"{'':24}{'host':>9}{'inside':>9}{'ratio':>9}{'target':>9}")
        shells = self.host_shell(), self.sandbox_shell(objects)
        for name, before, command, target in COMMANDS:
            host, inside = self.medians(lambda shell: self.timed(shell, before, command), *shells)
            verdict = "  missed" if inside / host > target else ""
            print(f"{name:24}{host:9.1f}{inside:9.1f}{inside / host:9.2f}{target:9.2f}{verdict}")
        self.abx("stop", "--all")

        off, on = self.medians(self.timed_start, "off", "on")
        verdict = "  missed" if on - off > START_TARGET_MS else ""
        print(f"{'with --protect':24}{'off':>9}{'on':>9}{'added':>9}{'target':>9}")
        print(
            f"{'shell --detach':24}{off:9.1f}{on:9.1f}{on - off:9.1f}{START_TARGET_MS:9}{verdict}"
        )

    def test_costs(self):
        self.fill()
        self.report("packed")
        self.unpack()
        self.report("loose")


if __name__ == "__main__":
    main()
