"""What only a user's machine shows: rootless limits, file ownership, and an open network."""

from guest import ADDRESS, GuestCase, until

COUNT_FORKS = """
    (for i in $(seq 40); do sleep 600 & echo $! >>/tmp/started; done) >&- 2>&-
    n=0; while read pid; do kill $pid; n=$((n + 1)); done </tmp/started; echo $n
"""


class Limits(GuestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.sandbox("small", "--memory", "64m", "--cpus", "0.2", "--pids", "24")

    def cgroup(self, file):
        return self.inside("small", f"cat /sys/fs/cgroup/{file}").split()

    def fill_memory(self):
        return int(self.inside("small", "dd if=/dev/zero of=/dev/null bs=100M count=1; echo $?"))

    def test_cpu_is_throttled(self):
        self.assertEqual(self.cgroup("cpu.max"), ["20000", "100000"])
        throttled = "awk '/nr_throttled/ { print $2 }' /sys/fs/cgroup/cpu.stat"
        self.inside(
            "small", f"goal=$(($({throttled}) + 5)); until [ $({throttled}) -ge $goal ]; do :; done"
        )

    def test_pids_are_limited(self):
        self.assertIn(int(self.inside("small", COUNT_FORKS)), range(10, 24))

    def test_then_memory_is_limited_and_limits_change_live(self):
        self.assertEqual(self.fill_memory(), 137)
        container = self.session("small")["container"]
        self.terminal("abx-tui attach small")
        self.expect("sandboxed")
        self.keys("C-q", "M")
        self.expect("applies at once")
        self.keys("C-u", "1", "Down", "C-u", *"256m", "Down", "C-u", *"64", "Enter")
        until(lambda: self.cgroup("memory.max") == [str(256 << 20)], "the new limit")
        until(lambda: self.cgroup("pids.max") == ["64"], "the new process limit")
        self.assertEqual(int(self.inside("small", COUNT_FORKS.replace("/started", "/again"))), 40)
        self.assertEqual(self.cgroup("cpu.max"), ["100000", "100000"])
        self.assertEqual(self.fill_memory(), 0)
        self.assertEqual(self.session("small")["container"], container)


class Machine(GuestCase):
    def test_files_belong_to_the_user(self):
        self.sandbox("files")
        self.sh("echo mine >private; chmod 600 private")
        self.assertEqual(self.inside("files", "cat private; mkdir made; touch made/file"), "mine\n")
        self.assertEqual(self.sh("stat -c %U:%G made made/file"), "alice:alice\n" * 2)
        self.assertTrue(self.session("files")["protections"]["landlock"]["enforced"])

    def test_an_open_network_reaches_out_but_not_the_hosts_loopback(self):
        self.sh("mkdir -p site; echo hello >site/index.html")
        for place in (f"{ADDRESS}:8001", "127.0.0.1:8002"):
            self.sh(f"systemd-run --user --quiet busybox httpd -f -p {place} -h $PWD/site")
            until(lambda: self.guest.call("alice", f"busybox wget -qO- {place}").stdout, place)
        self.sandbox("open", "--network", "open")
        self.sandbox("off")
        fetch = "wget -qO- %s 2>&- || echo failed"
        self.assertEqual(self.inside("open", fetch % f"{ADDRESS}:8001"), "hello\n")
        self.assertEqual(self.inside("off", fetch % f"{ADDRESS}:8001"), "failed\n")
        # Where slirp4netns would show the guest's own loopback.
        self.assertEqual(self.inside("open", fetch % "10.0.2.2:8002"), "failed\n")
