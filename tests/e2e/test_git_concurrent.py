"""The host and two sandboxes commit in one repository at once, and no commit is lost.

ABX_SEED picks which processes are killed, and when.
"""

import contextlib
import glob
import os
import random
import signal

from git_image import PROTECT, WholeGitCase
from harness import find, is_alive, main, until

SEED = int(os.environ.get("ABX_SEED", 1))
COMMITS = 1000
WRITERS = "host", "a", "b"

# Every commit adds one line, which is also its author, to files that only this writer has. The
# subject would not do: even on one host it goes through a file that another commit may overwrite.
# The lock is a token that goes round through named pipes, so it is fair and needs no polling.
WRITER = r"""
me=$1 next=$2 locked=$3 n=0
exec 3<>run.o/$me.turn 4<>run.o/$next.turn 2>>run.o/$me.errors
commit() {
    export GIT_AUTHOR_NAME="$me $n"
    case $((n % 3)) in
    0) echo "$me $n" >$me/$n && git add $me && git commit -qm "$me $n" ;;
    1) echo "$me $n" >>$me/log && git commit -qam "$me $n" ;;
    2) echo "$me $n" >>$me/log && git commit -qm "$me $n" -- $me/log ;;
    esac
}
: >run.o/$me.ready
read -r token <&3
[ $locked = yes ] || echo >&4
until [ -e run.o/stop ]; do
    n=$((n + 1))
    if commit >&2; then result=succeeded; else result=failed; fi
    echo "$me $n" >>run.o/$me.$result
    if [ $locked = yes ]; then echo >&4; read -r token <&3; fi
done
echo >&4
: >run.o/$me.ended
read -r forever <>run.o/never
"""
COLLECTOR = """
until [ -e run.o/stop ]; do git gc -q 2>>run.o/gc.errors && echo done >>run.o/collections; done
"""


class ConcurrentCase(WholeGitCase):
    def setUp(self):
        super().setUp()
        self.git("config", "gc.auto", "0")
        self.git("config", "maintenance.auto", "false")
        self.commit({f"{name}/log": "" for name in WRITERS})

    def lines(self, pattern):
        paths = sorted(glob.glob(f"{self.project}/run.o/{pattern}"))
        return [line for path in paths for line in self.read(path).splitlines()]

    def errors(self):
        return "\n".join(line for name in WRITERS for line in self.lines(f"{name}.errors")[:10])

    def wait_for_writers(self, state):
        def arrived():
            return all(os.path.exists(f"{self.project}/run.o/{name}.{state}") for name in WRITERS)

        until(arrived, lambda: f"the writers to be {state}:\n{self.errors()}")

    def start(self, locked=True):
        """The loops are the sandboxes' main commands, which outlive a server."""
        self.base = self.git("rev-parse", "HEAD")
        self.write("run.o/writer", WRITER)
        for name in "never", *(f"{name}.turn" for name in WRITERS):
            os.mkfifo(f"{self.project}/run.o/{name}")
        for name, following in zip(WRITERS, WRITERS[1:] + WRITERS[:1]):
            command = "sh", "run.o/writer", name, following, "yes" if locked else "no"
            if name == "host":
                self.background(find("busybox"), *command)
            else:
                self.abx("run", "--detach", "--name", name, "--", *command)
        self.wait_for_writers("ready")
        self.write("run.o/host.turn", "\n")

    def count(self):
        return len(self.lines("*.succeeded"))

    def wait_for_commits(self, total):
        """Patience is for each commit, so a slow machine passes and a stuck git does not."""
        while (count := self.count()) < total:
            until(lambda: self.count() > count, lambda: f"commit {count + 1}:\n{self.errors()}")

    def stop(self):
        self.write("run.o/stop", "")
        self.wait_for_writers("ended")

    def expect_none_missing(self):
        authors = set(self.git("log", "--format=%an").splitlines())
        reported = self.lines("*.succeeded")
        missing = [line for line in reported if line not in authors]
        self.assertFalse(missing[:10], f"{len(missing)} of {len(reported)} commits are missing")
        for name in WRITERS:
            self.assertTrue(self.lines(f"{name}.succeeded"), f"{name}: {self.errors()}")
        self.git("fsck", "--strict")

    def expect_none_undone(self):
        """Each commit is looked at, since a later `commit -a` would put the line back."""
        patches = self.git("log", "-p", "-U0", "--no-renames", "--format=", f"{self.base}..")
        removed = {line[1:] for line in patches.splitlines() if line.startswith("-")}
        present = set(self.git("grep", "-h", "", "HEAD", "--", *WRITERS).splitlines())
        reported = self.lines("*.succeeded")
        undone = [line for line in reported if line in removed or line not in present]
        self.assertFalse(undone[:10], f"{len(undone)} of {len(reported)} commits were undone")

    def expect_all_kept(self):
        self.expect_none_missing()
        self.expect_none_undone()

    def expect_none_failed(self):
        self.assertFalse(self.lines("*.failed")[:10], self.errors())
        self.assertEqual(self.git("status", "--porcelain"), "")


class Concurrent(ConcurrentCase):
    def test_commits_in_turn_are_all_kept(self):
        self.start()
        self.wait_for_commits(COMMITS // 10)
        self.stop()
        self.expect_all_kept()
        self.expect_none_failed()

    def test_commits_beside_the_hosts_gc_are_all_kept(self):
        # A commit may fail here, as it may in two terminals: gc locks the branch.
        self.start()
        collector = self.background("sh", "-c", COLLECTOR)
        self.wait_for_commits(COMMITS // 4)
        until(lambda: len(self.lines("collections")) >= 5, lambda: self.lines("gc.errors")[-9:])
        self.stop()
        until(lambda: collector.poll() is not None, "gc to end")
        self.expect_all_kept()

    def test_gits_own_locks_keep_every_commit_on_the_branch(self):
        # Content is not checked: git reads the index before it locks it, so even on one host a
        # commit can undo another's lines.
        self.start(locked=False)
        self.wait_for_commits(100)
        until(lambda: all(self.lines(f"{name}.succeeded") for name in WRITERS), self.errors)
        self.stop()
        self.expect_none_missing()

    def test_commits_in_a_large_repository_are_all_kept(self):
        for number in range(20_000):
            self.write(f"d{number // 100}/f{number}", f"{number % 100}\n")
        self.commit({})
        self.start()
        self.wait_for_commits(60)
        self.stop()
        self.expect_all_kept()
        self.expect_none_failed()


class Killed(ConcurrentCase):
    def kill(self, names, choose):
        victims = [self.server_pid()] if "server" in names else []
        if names - {"server"}:
            pairs = until(lambda: len(found := self.filters()) == 2 and found, "both filters")
            for pair in choose.sample(pairs, choose.randint(1, 2)):
                victims += [pid for pid, name in zip(pair, ("protect", "gitfs")) if name in names]
        for pid in choose.sample(victims, len(victims)):
            with contextlib.suppress(ProcessLookupError):  # A child may end with its parent.
                os.kill(pid, signal.SIGKILL)
        until(lambda: not any(map(is_alive, victims)), f"{names} to end")

    def test_commits_are_all_kept_when_the_server_and_the_filter_are_killed(self):
        choose = random.Random(SEED)
        filters = [set(), {"gitfs"}, {"protect"}, {"gitfs", "protect"}]
        if PROTECT == "off":
            filters = [set()] * 4
        rounds = [names | server for names in filters for server in (set(), {"server"})]
        rounds = list(filter(None, rounds))
        self.start()
        while True:
            for names in choose.sample(rounds, len(rounds)):
                self.kill(names, choose)
                if "protect" not in names:
                    # Commits go on with no server, and abx-protect replaces its child alone.
                    self.wait_for_commits(self.count() + choose.randint(4, 20))
                self.abx("list")
                self.wait_for_commits(self.count() + choose.randint(4, 30))
            if self.count() >= COMMITS:
                break
        self.stop()
        self.expect_all_kept()
        self.expect_none_failed()


if __name__ == "__main__":
    main()
