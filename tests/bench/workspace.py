"""What a workspace costs beside "git worktree add". Run it with "make bench-workspace"."""

import os
import statistics
import sys
import time

sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "../e2e"))

from harness import SandboxCase, main  # noqa: E402
from repositories import RepositoryCase  # noqa: E402

FILES = int(os.environ.get("FILES", 50000))
ROUNDS = int(os.environ.get("ROUNDS", 3))


class Workspace(RepositoryCase, SandboxCase):
    def fill(self):
        for number in range(FILES):
            lines = "".join(f"int value_{number}_{line} = {line};\n" for line in range(40))
            self.write(f"d{number // 2500}/e{number // 25 % 100}/f{number}.c", lines)
        self.git("config", "gc.auto", "0")
        self.commit({"last": "1\n"})
        self.git("repack", "-adq")

    def timed(self, what, function, *args):
        os.sync()
        start = time.monotonic()
        function(*args)
        self.times.setdefault(what, []).append(time.monotonic() - start)

    def round(self, name):
        self.timed("git worktree add", self.git, "worktree", "add", "-q", f"{self.root}/{name}")
        for what, options in (
            ("a sandboxed start", ["--network-off"]),
            ("the same with --worktree", ["--network-off", "--worktree"]),
            ("an unsandboxed start with --worktree", ["--sandbox", "off", "--worktree"]),
        ):
            name += "x"
            self.timed(what, self.abx, "shell", "--detach", "--name", name, *options)
        name = name[:-1]
        self.do(name, f"for f in d1/e1/*; do echo {name} >>$f; done")
        self.timed("the first diff", self.abx, "diff", name)
        self.abx("list")
        self.timed("a later diff", self.abx, "diff", name)
        self.abx("list")
        self.timed("merge", self.abx, "merge", name, "--into", name)
        self.abx("stop", "--all")

    def test_costs(self):
        self.times = {}
        self.fill()
        self.sandbox("first")
        for number in range(ROUNDS):
            self.round(f"r{number}")
        print(f"\n{FILES} files; seconds, as the median, least and most of {ROUNDS}")
        for what, times in self.times.items():
            print(f"{what:40}{statistics.median(times):7.2f}{min(times):7.2f}{max(times):7.2f}")


if __name__ == "__main__":
    main()
