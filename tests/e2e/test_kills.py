"""Kills the server at random moments, and checks every agent and every line.

ABX_KILLS is the number of kills under ten printing sessions, and ABX_SEED picks the moments.
"""

import json
import os
import random
import signal
import socket
import struct
import subprocess
import time

from harness import PATIENCE, SandboxCase, is_alive, main, until

KILLS = int(os.environ.get("ABX_KILLS", 200))
SEED = int(os.environ.get("ABX_SEED", 1))

# Bursts of lines, each burst cut off inside a sequence or a character until the next one comes.
PRINTER = r"""
BEGIN {
    for (i = 0; i < 200; i++) dots = dots "."
    for (n = 1; (getline gone <"finish") < 0; ) {
        for (i = 0; i < burst; i++) {
            printf "%s%d\033[m %s\303\251\n", n == 1 ? "\033[31m" : rest, n, substr(dots, 1, n % 97)
            n++
            rest = "\033[31m\350\252\236"
        }
        if (bursts++ % 2) { printf "\033[3"; rest = "1m\350\252\236" }
        else { printf "\033[31m\350\252"; rest = "\236" }
        fflush()
        system("sleep 0.1")
    }
    printf "%send %d\n", rest, n - 1
    fflush()
    system("cat")
}
"""


def line(n):
    return f"{'語' if n > 1 else ''}{n} {'.' * (n % 97)}é"


class Kills(SandboxCase):
    def setUp(self):
        super().setUp()
        self.random = random.Random(SEED)

    def ask(self, client, **request):
        payload = json.dumps(request).encode()
        client.sendall(struct.pack("<IB", len(payload), 1) + payload)

    def connect(self, server):
        """Raw, since a command would start a server of its own."""
        client = socket.socket(socket.AF_UNIX)
        while client.connect_ex(f"{self.root}/abx/run/server.sock") != 0:
            self.assertIsNone(server.poll(), "the server ended by itself")
            time.sleep(0.001)
        self.ask(client, op="hello", protocol=1, id=1)
        client.settimeout(PATIENCE)
        self.assertTrue(client.recv(1), "the server hung up")
        return client

    def kill_a_server(self, lifetime, requests):
        """Starts one and kills it. With requests for it, its time counts from its first answer."""
        with open(f"{self.root}/log", "ab") as log:
            server = self.spawn("server", "run", stdout=log, stderr=log)
        client = None
        try:
            client = self.connect(server) if requests else None
            start = time.monotonic()
            moments = sorted(self.random.uniform(0, lifetime) for _ in requests)
            for moment, request in zip([*moments, lifetime], [*requests, None]):
                time.sleep(max(0, start + moment - time.monotonic()))
                if request:
                    self.ask(client, **request)
            if self.random.random() < 0.1:
                server.send_signal(signal.SIGSTOP)
                time.sleep(1.3 if self.random.random() < 0.1 else 0.01)
        finally:
            server.kill()
            if client:
                client.close()
        self.assertEqual(server.wait(), -signal.SIGKILL, self.read(f"{self.root}/log"))
        self.await_vacancy()

    def await_vacancy(self):
        """A child that a server had just forked has its lock and its socket until the exec."""
        subprocess.run(["flock", f"{self.state}/server.lock", "true"], check=True)

        def refuses():
            with socket.socket(socket.AF_UNIX) as client:
                return client.connect_ex(f"{self.root}/abx/run/server.sock") != 0

        until(refuses, "the socket to close")

    def start_printer(self, number):
        name, burst = f"s{number}", [1, 5, 20, 150][number % 4]
        where = ["--sandbox", "off"]
        if number < 3:
            where = ["--image", self.image, "--network-off"]
        awk = ["busybox", "awk", "-v", f"burst={burst}", "-f", "printer.awk"]
        self.abx("run", "--detach", "--name", name, "--history", "1000000", *where, "--", *awk)

    def test_every_line_of_ten_sessions_outlasts_the_kills(self):
        self.sandbox("shell")
        self.image = self.sessions()["shell"]["image"]
        self.abx("stop", "shell")
        self.write("printer.awk", PRINTER)
        for number in range(10):
            self.start_printer(number)
        ids = [session["id"] for session in self.sessions().values()]
        self.abx("server", "stop")
        self.await_vacancy()

        def resize():
            size = {"cols": self.random.randint(20, 200), "rows": self.random.randint(5, 60)}
            return {"op": "view", "panes": [{"session": self.random.choice(ids), **size}]}

        for _ in range(KILLS):
            # In its start and its adoptions; at work; or old enough to have written to the disk.
            (longest,) = self.random.choices([0.03, 0.15, 2.2], [18, 21, 1])
            requests = [resize() for _ in range(self.random.choice([0, 1, 8]))]
            self.kill_a_server(self.random.uniform(0, longest), requests)

        self.write("finish", "")
        total = 0
        for name, session in self.sessions().items():
            self.assertNotIn("aside", "".join(session["warnings"]))
            self.wait_text(name, r"end \d+")
            self.type(name, "alive")
            self.wait_text(name, r"alive\nalive")
            lines = self.abx("capture", name, "--history", "--join").rstrip().split("\n")
            count = int(lines[-3].split()[-1])
            for n, found in enumerate(lines[:-3], 1):
                self.assertEqual(found, line(n), f"{name}, with seed {SEED}")
            self.assertEqual(len(lines) - 3, count)
            total += count
        self.assertEqual(len(self.sessions()), 10)
        print(f"{KILLS} kills, {total} lines checked")

    def test_no_start_or_stop_that_is_cut_leaves_an_agent_unlisted(self):
        def launch(name):
            command = ["/bin/sh", "-c", f"echo $$ >{name}.pid; echo {name}; exec sleep 600"]
            spec = {"name": name, "agent": "run", "dir": self.project, "sandbox": "off"}
            env = [f"PATH={self.env['PATH']}", *(f"V{n}={'x' * 99}" for n in range(99))]
            return {"op": "launch", "spec": {**spec, "command": command}, "env": env}

        def stored():
            return [int(name, 16) for name in sorted(os.listdir(self.folder("abx/state/sessions")))]

        def agents():
            pids = {name[:-4]: self.read(name).strip() for name in os.listdir(self.project)}
            return {name for name, pid in pids.items() if pid and is_alive(pid)}

        def running():
            return {name for name, one in self.sessions().items() if one["state"] != "exited"}

        self.abx("list")
        self.abx("server", "stop")
        self.await_vacancy()
        for turn in range(KILLS // 2):
            requests = [launch(f"n{turn}")]
            if len(stored()) > 5:
                requests += [{"op": "stop", "session": n} for n in self.random.sample(stored(), 2)]
            self.random.shuffle(requests)
            self.kill_a_server(self.random.uniform(0, 0.03 if turn % 10 else 1), requests)
        until(lambda: agents() == running(), lambda: f"{agents()} to be {running()}")
        self.assertTrue(os.listdir(self.project), "no start got as far as its agent")
        for name in running():
            self.wait_text(name, f"^{name}$")
        self.abx("stop", "--all")
        until(lambda: not agents() and not stored(), lambda: f"the end of {agents()} {stored()}")


if __name__ == "__main__":
    main()
