"""
Sessions start, flood, are resized and stop, for $SOAK_SECONDS, under a cockpit. The soak fails
if the server or the cockpit grows, or if anything is left behind.
"""

import collections
import contextlib
import glob
import json
import os
import random
import statistics
import threading
import time

import frames
from harness import PATIENCE, main, until
from repositories import SandboxedRepositoryCase
from terminals import Pty

SECONDS = int(os.environ.get("SOAK_SECONDS") or 1200)
SESSIONS = int(os.environ.get("SOAK_SESSIONS") or 100)
LIFETIME = min(60, SECONDS / 6)  # of one session, if the machine keeps up
GROWTH = 1.05  # what memory may vary by, besides SLACK_KIB
SLACK_KIB = 1024
SLACK_DESCRIPTORS = 4

HOST = ("--sandbox", "off")
BURSTS = "while :; do cat flood; sleep 5; done"
REDRAWS = (
    r"printf '\033[?1049h\033]2;up\a'; while sleep 1; do printf '\033[H\a'; head -40 flood; done"
)
# Each place in a round of twenty is always filled with the same kind, so the load stays level.
KINDS = [
    (("--network-off",), BURSTS),
    (("--network", "proxy", "--policy", "deny"), "wget -q http://a.test/; " + BURSTS),
    ((*HOST, "--worktree"), "echo $$ >file; git commit -qam Work; exec cat"),
    ((*HOST, "-b", "date:"), "while :; do date; sleep 1; done"),
    *[(HOST, "cat flood; exit 3")] * 2,
    *[(HOST, REDRAWS)] * 4,
    *[(HOST, "cat flood; exec cat")] * 2,
    *[(HOST, BURSTS)] * 8,
]

Sample = collections.namedtuple("Sample", "second memory shared descriptors threads cockpit")


def status_of(pid):
    with open(f"/proc/{pid}/status") as status:
        fields = (line.split() for line in status)
        return {f[0][:-1]: int(f[1]) for f in fields if len(f) > 1 and f[1].isdigit()}


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def open_files(pid):
    return [os.path.basename(os.path.realpath(path)) for path in glob.glob(f"/proc/{pid}/fd/*")]


def rings_kib(pid):
    """With the checkpoints beside them, which no process maps."""
    blocks = 0
    for path in glob.glob(f"/proc/{pid}/fd/*"):
        with contextlib.suppress(FileNotFoundError):
            blocks += os.stat(path).st_blocks if "abx-ring" in os.readlink(path) else 0
    return blocks // 2


def processes():
    """The parent of each, and its command line."""
    found = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        try:
            with open(f"/proc/{pid}/cmdline", errors="replace") as command:
                found[pid] = (status_of(pid)["PPid"], command.read().replace("\0", " "))
        except OSError:
            continue
    return found


class Soak(SandboxedRepositoryCase):
    def setUp(self):
        super().setUp()
        self.random = random.Random(1)
        line = "\x1b[3{}m{:6} \x1b[1m日本語 é \x1b[0m{}\n"
        flood = "".join(line.format(n % 8, n, "word " * (n % 30)) for n in range(12000))
        self.commit({"flood": flood, "file": ""})
        self.names, self.ids = {}, {}
        self.counts = collections.Counter()
        self.containers, self.folders = set(), set()
        self.done = threading.Event()

    def in_background(self, work):
        def repeat():
            while not self.done.is_set():
                work()

        thread = threading.Thread(target=repeat)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(self.done.set)
        return thread

    def remove(self, place):
        name = self.names.pop(place)
        self.abx("stop", name)
        if "--worktree" in KINDS[place % len(KINDS)][0]:
            self.abx("discard", name, "--force")

    def replace(self, place):
        options, script = KINDS[place % len(KINDS)]
        if place in self.names:
            self.remove(place)
        name = self.names[place] = f"s{self.counts['sessions']}"
        sandboxed = "--sandbox" not in options
        image = ("--image", self.image) if sandboxed else ()
        self.abx("run", "--detach", "--name", name, *options, *image, "--", "sh", "-c", script)
        session = self.describe(name)
        self.ids[place] = session["id"]
        self.containers.add(session["container"])
        self.folders.add(f"{session['id']:08x}")
        self.counts.update(sessions=1, sandboxes=sandboxed)

    def connect(self):
        peer = frames.connect(f"{self.root}/abx/run/server.sock", PATIENCE)
        peer.ask("hello", protocol=1)
        return peer

    def describe(self, name):
        with (peer := self.connect()).socket:
            return peer.ask("get", session=name)["session"]

    def view(self):
        """As a second cockpit, which shows eight panes at ever new sizes."""
        ids = list(self.ids.values())
        panes = [
            {
                "session": id,
                "cols": self.random.randint(20, 200),
                "rows": self.random.randint(5, 60),
            }
            for id in self.random.sample(ids, min(8, len(ids)))
        ]
        self.viewer.say(op="view", panes=panes)
        self.counts.update(resizes=len(panes))
        end = time.monotonic() + 0.5
        while time.monotonic() < end:
            self.viewer.say(op="status", id=1)
            while (frame := self.viewer.frame())[0] != frames.JSON or "reply" not in json.loads(
                frame[1]
            ):
                if frame[0] == frames.PAINT:
                    self.viewer.send(frames.READY)
            time.sleep(0.02)

    def drain_cockpit(self):
        self.cockpit.read()
        self.cockpit.output, self.cockpit.answered = self.cockpit.output[-4096:], 4096
        time.sleep(0.01)

    def use(self, step):
        """What people and scripts do besides."""
        name = self.names[self.random.randrange(SESSIONS)]
        self.cockpit.send(b"\x11n")
        if step % 5 == 0:
            self.cockpit.resize(self.random.randint(60, 220), self.random.randint(15, 60))
        if step % 10 == 0:
            self.abx("capture", name, "--history", "--ansi")
            self.assertEqual(self.inside(self.names[0], "echo in"), "in\n")
            self.assertEqual(self.abx("run", *HOST, "--", "cat", input="piped"), "piped")
            self.assertEqual(self.call("run", *HOST, "--", "no-such-program").returncode, 1)
            self.assertEqual(len(self.sessions()), SESSIONS)

    def sample(self, second):
        server = status_of(self.pid)
        cockpit = 0 if self.done.is_set() else status_of(self.cockpit.process.pid)["RssAnon"]
        count = descriptors(self.pid)
        shared = max(server["RssShmem"], rings_kib(self.pid))
        return Sample(second, server["RssAnon"], shared, count, server["Threads"], cockpit)

    def churn(self):
        samples, began = [], time.monotonic()
        while (second := time.monotonic() - began) < SECONDS:
            step = len(samples)
            samples.append(self.sample(second))
            self.replace(step % SESSIONS)
            self.use(step)
            time.sleep(max(0, began + (step + 1) * LIFETIME / SESSIONS - time.monotonic()))
        return samples

    def leftovers(self):
        """Whatever works in the test's folders or names them, and the server's children."""
        left = []
        for pid, (parent, command) in processes().items():
            try:
                ours = os.readlink(f"/proc/{pid}/cwd").startswith(self.root)
            except OSError:
                ours = False
            if ours or parent == self.pid or self.root in command:
                left.append(f"process {pid}: {command}")
        # Each abx-init and each proxy holds one, wherever it has gone to.
        left += [line for line in self.read("/proc/net/unix").split("\n") if self.state in line]
        containers = self.podman("ps", "--all", "--format", "{{.Names}}").split()
        left += [f"container {name}" for name in containers if name in self.containers]
        for folder in "sessions", "worktrees", "workspaces":
            left += glob.glob(f"{self.state}/{folder}/*")
        left += [path for path in glob.glob("/dev/shm/abx-tui-*") if path[-8:] in self.folders]
        return left

    def warm_up(self):
        """Gives the server's descriptors at rest, with those that a first use opens for good."""
        self.abx("list")
        self.pid = self.server_pid()
        with (peer := self.connect()).socket:
            peer.ask("watch")
            for place in range(3):
                self.replace(place)
                peer.ask("measure", session=self.names[place])
                self.remove(place)

        def sockets():
            return sum(name.startswith("socket:") for name in open_files(self.pid))

        until(lambda: not self.leftovers() and sockets() == 1, self.leftovers)
        return descriptors(self.pid)

    def test_soak(self):
        idle = self.warm_up()
        self.viewer = self.connect()
        for place in range(SESSIONS):
            self.replace(place)
        self.viewer.ask("watch")
        self.cockpit = Pty(self, cols=160, rows=50)
        self.cockpit.expect(b"s1")
        threads = [self.in_background(self.view), self.in_background(self.drain_cockpit)]
        samples = self.churn()
        self.assertTrue(all(thread.is_alive() for thread in threads))
        self.done.set()
        for thread in threads:
            thread.join()
        self.assertEqual(self.server_pid(), self.pid, self.read(f"{self.state}/server.log"))

        self.viewer.socket.close()
        self.cockpit.send(b"\x11d")
        self.assertEqual(self.cockpit.finish(), 0)
        for place in list(self.names):
            self.remove(place)
        until(lambda: not self.leftovers(), self.leftovers)
        until(lambda: descriptors(self.pid) <= idle, lambda: (idle, open_files(self.pid)))
        self.report(samples, idle)

    def report(self, samples, idle):
        quarters = [
            Sample(*map(statistics.median_low, zip(*part)))
            for part in ([s for s in samples if int(4 * s.second / SECONDS) == n] for n in range(4))
        ]
        print(f"\n{SECONDS} s, {SESSIONS} sessions at a time: {dict(self.counts)}")
        end = self.sample(SECONDS)
        rows = [("median of", "server KiB", "rings KiB", "descriptors", "threads", "cockpit KiB")]
        rows += [(f"quarter {number}", *quarter[1:]) for number, quarter in enumerate(quarters, 1)]
        for row in *rows, ("all stopped", *end[1:-1]):
            print(*(f"{cell:>12}" for cell in row))
        print(f"{idle} descriptors before; no process, container or file is left", flush=True)
        # The first quarter is for the heap to warm up.
        early, late = quarters[1], quarters[3]
        # Output passes from the rings to the heap, so only their sum is steady.
        server = (early.memory + early.shared) * GROWTH + SLACK_KIB
        self.assertLessEqual(late.memory + late.shared, server, "the server's memory")
        self.assertLessEqual(late.cockpit, early.cockpit * GROWTH + SLACK_KIB, "the cockpit's")
        self.assertLessEqual(late.descriptors, early.descriptors + SLACK_DESCRIPTORS)
        self.assertLessEqual(late.threads, early.threads)
        self.assertEqual(end.shared, 0)


if __name__ == "__main__":
    main()
