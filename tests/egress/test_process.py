"""The proxy as a process: its control socket, a hostile abx-init, port forwards, confinement."""

import os
import resource
import signal
import socket
import struct
import subprocess
import unittest

import rig
from rig import KEYS, Case, compose, frame, is_closed, main, read_frame, read_reply, until


class Life(Case):
    def test_it_says_when_it_is_run_by_hand(self):
        result = subprocess.run([rig.PROGRAM], env={}, capture_output=True, text=True)
        self.assertEqual(result.returncode, 2)
        self.assertIn("is started by abx-tui", result.stderr)

    def test_a_bad_start_is_explained_and_ends_it(self):
        for wrong, words in (
            ({"version": 2}, "speaks version 1"),
            ({"policy": {}}, "default must be"),
            ({"keys": [{**KEYS[0], "value": "a\r\nb"}]}, "API_KEY must be one line"),
            ({"dlp": {"action": "maybe"}}, "off, redact, block or ask"),
        ):
            self.launch(code=1)
            self.assertIn("not been started", self.proxy.call("hosts")["error"])
            reply = self.proxy.call(
                "start", **{"version": 1, "policy": {"default": "ask"}, **wrong}
            )
            self.assertIn(words, reply["error"])
            self.proxy.reader.join()

    def test_it_outlives_its_server(self):
        self.start("ask")
        self.assertIn("started before", self.proxy.call("start")["error"])
        kept, waiting = self.tls("www.example.com", self.ca), self.connect("other.test:443")
        self.question()
        self.proxy.control.shutdown(socket.SHUT_RDWR)
        self.proxy.reader.join()
        kept.sendall(compose("/", "www.example.com"))
        self.assertEqual(read_reply(kept).body, b"ok")
        self.proxy.state = {"questions": []}
        self.proxy.attach()
        self.answer("once")
        self.assertEqual(read_reply(waiting, "CONNECT").status, 200)

    def test_each_way_to_end_gives_the_last_state(self):
        for end in (
            lambda: self.ok("finish"),
            lambda: self.proxy.init.close(),
            lambda: os.kill(self.proxy.pid, signal.SIGTERM),
        ):
            self.start()
            connection = self.tunnel("www.example.com:443")
            end()
            self.proxy.reader.join()
            self.assertEqual(self.proxy.state["hosts"][0]["host"], "www.example.com")
            self.assertTrue(is_closed(connection))

    def test_it_is_confined(self):
        self.start()
        if "sanitizers" in self.proxy.started["confinement"]:
            raise unittest.SkipTest("a build with sanitizers is not confined")
        self.assertEqual(self.get("www.example.com").body, b"ok")
        threads = os.listdir(f"/proc/{self.proxy.pid}/task")
        self.assertGreater(len(threads), 1)
        for thread in threads:
            with open(f"/proc/{thread}/status") as file:
                status = file.read()
            for line in "Seccomp:\t2", "NoNewPrivs:\t1", "CapPrm:\t" + "0" * 16:
                self.assertIn(line, status)

    def test_connections_past_the_limit_wait(self):
        self.launch()
        resource.prlimit(self.proxy.pid, resource.RLIMIT_NOFILE, (64, 64))
        self.proxy.start(policy={"default": "allow"})
        first, *_ = (self.tunnel("www.example.com:80") for _ in range(16))
        late = self.connect("late.example.com:80")
        first.sendall(compose("/", "www.example.com"))
        self.assertEqual(read_reply(first).body, b"ok")
        self.assertNotIn("late.example.com", self.hosts())
        first.close()
        self.assertEqual(read_reply(late, "CONNECT").status, 200)

    def test_a_listener_that_was_made_to_block_does_not_stop_it(self):
        self.start()
        self.assertEqual(self.get("www.example.com").body, b"ok")
        self.proxy.listener.setblocking(True)
        self.assertEqual(self.get("www.example.com").body, b"ok")
        self.proxy.listener.shutdown(socket.SHUT_RDWR)
        self.assertIn("www.example.com", self.hosts())


class Forwards(Case):
    def setUp(self):
        super().setUp()
        self.start()

    def visit(self, host_port, port):
        """Returns the browser's connection, and the tag that abx-init is sent."""
        outside = self.send(address=("127.0.0.1", host_port))
        kind, payload = read_frame(self.proxy.init)
        self.assertEqual((kind, payload[4:]), (rig.INIT_DIAL, struct.pack("<I", port)))
        return outside, payload[:4]

    def dialled(self, tag, *fds, error=0):
        report = frame(rig.INIT_DIALLED, tag + struct.pack("<I", error))
        socket.send_fds(self.proxy.init, [report], fds)

    def test_a_port_is_forwarded_until_it_is_not(self):
        self.assertEqual(self.ok("forward", port=3000)["host_port"], 3000)
        self.assertEqual(self.proxy.state["forwards"], [{"port": 3000, "host_port": 3000}])
        self.assertRaises(ConnectionError, self.send, address=(rig.PUBLIC, 3000))
        outside, tag = self.visit(3000, 3000)
        outside.sendall(compose("/", "localhost"))
        with socket.create_connection(self.local.server_address) as inside:
            self.dialled(tag, inside.fileno())
        self.assertEqual(read_reply(outside).body, b"ok")
        self.ok("unforward", port=3000)
        self.assertTrue(is_closed(outside))
        self.assertRaises(ConnectionError, self.send, address=("127.0.0.1", 3000))
        self.assertIn("not forwarded", self.proxy.call("unforward", port=3000)["error"])

    def test_a_port_that_is_taken(self):
        taken = self.local_tls.port
        self.assertIn("in use", self.proxy.call("forward", port=1, host_port=taken)["error"])
        self.assertIn("1 to 65535", self.proxy.call("forward", port=65536)["error"])
        chosen = self.ok("forward", port=taken)["host_port"]
        self.assertNotEqual(chosen, taken)
        outside, tag = self.visit(chosen, taken)
        self.dialled(tag, error=111)
        self.assertTrue(is_closed(outside))

    def test_only_a_tcp_socket_is_taken(self):
        port = self.ok("forward", port=3000)["host_port"]
        with socket.socket(socket.AF_UNIX) as unix, open(os.devnull) as file:
            for wrong in unix, file, self.proxy.listener:
                outside, tag = self.visit(port, 3000)
                self.dialled(tag, wrong.fileno())
                self.assertTrue(is_closed(outside))
        self.proxy.init.sendall(frame(rig.INIT_LISTENER) + frame(rig.INIT_DIALLED) + frame(200))
        self.assertEqual(self.get("www.example.com").body, b"ok")
        self.proxy.init.sendall(frame(rig.INIT_DIALLED, bytes(5000)))
        until(lambda: "hosts" in self.proxy.state, "the proxy to end")


if __name__ == "__main__":
    main()
