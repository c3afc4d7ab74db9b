"""The figures of docs/proxy.md. Usage: bench.py [direct|abx|tunnel|mitmproxy]..."""

import contextlib
import os
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time

import mocks
import rig
from rig import KEYS, PUBLIC, STAND_IN, harness, until

LOAD = os.path.join(os.path.dirname(rig.PROGRAM), "tests/egress/load")
HOST = KEYS[0]["host"]
ROUNDS = 3
starts = []  # seconds


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **{"env": {}, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


# Each gives a process, where to connect, and the CA to trust.
@contextlib.contextmanager
def direct(folder, streams):
    yield None, (PUBLIC, 443), f"{folder}/ca.pem"


@contextlib.contextmanager
def abx(folder, streams, intercepts=True):
    settings = {"keys": KEYS, "model_hosts": [HOST], "dlp": {"action": "redact"}}
    began = time.monotonic()
    proxy = rig.Proxy(tempfile.mkdtemp(dir=folder))
    policy = {"default": "deny", "allow": [HOST]}
    proxy.start(policy=policy, ca_files=[f"{folder}/ca.pem"], **(settings if intercepts else {}))
    starts.append(time.monotonic() - began)
    try:
        yield proxy.pid, proxy.address, proxy.ca if intercepts else f"{folder}/ca.pem"
    finally:
        proxy.end()


def tunnel(folder, streams):
    return abx(folder, streams, intercepts=False)


@contextlib.contextmanager
def mitmproxy(folder, streams):
    """It holds whole bodies back unless it is told otherwise, and is quicker when it does."""
    settings = [f"confdir={folder}/mitm", f"ssl_verify_upstream_trusted_ca={folder}/ca.pem"]
    settings += ["stream_large_bodies=0"] if streams else []
    command = [harness.find("mitmdump"), "-q", "--listen-host", "127.0.0.1", "-p", "8080"]
    began = time.monotonic()
    with running(*command, *(f"--set={s}" for s in settings), env={"HOME": folder}) as process:
        until(lambda: is_listening(("127.0.0.1", 8080)), "mitmdump")
        starts.append(time.monotonic() - began)
        yield process.pid, ("127.0.0.1", 8080), f"{folder}/mitm/mitmproxy-ca-cert.pem"


def describe_memory(pid):
    peak, own = (rig.memory_of(pid, name) / 1e6 for name in ("VmHWM", "RssAnon"))
    return f"{peak:.1f} MB peak, {own:.1f} MB own"


def processor_seconds(pid):
    with open(f"/proc/{pid}/stat") as stat:
        user, system = stat.read().rsplit(")", 1)[1].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(way, folder, mode, connections, rounds=1):
    """The medians of the client's figures, and then the proxy's memory."""
    with way(folder, mode in ("ticks", "download", "hold")) as (pid, address, ca):
        command = [LOAD, mode, *map(str, (*address, ca, connections, STAND_IN))]
        results = []
        for _ in range(rounds):
            before = pid and processor_seconds(pid)
            with running(*command, stdout=subprocess.PIPE) as client:
                words = client.stdout.readline().split() or sys.exit(f"{mode} failed")
                results.append([] if mode == "hold" else list(map(float, words)))
                if mode in ("requests", "handshakes"):
                    results[-1][1] = (
                        (processor_seconds(pid) - before) / results[-1][1] if pid else 0
                    )
                memory = describe_memory(pid) if pid else "no proxy"
        return [*map(statistics.median, zip(*results)), memory]


def report(way, folder):
    print(way.__name__, flush=True)
    starts.clear()
    for mode, kind in ("requests", "kept"), ("handshakes", "new"):
        rate, cost, memory = measure(way, folder, mode, 16, ROUNDS)
        print(f"  requests on {kind:4} connections     {rate:.0f}/s, {cost * 1e6:.0f} us; {memory}")
    median, late, _ = measure(way, folder, "ticks", 1, ROUNDS)
    print(f"  a streamed chunk                 {median / 1e6:.3f} ms; p99 {late / 1e6:.3f} ms")
    rate, _, memory = measure(way, folder, "download", 1)
    print(f"  a download of 1 GiB              {rate * 2**30 / 1e6:.0f} MB/s; {memory}")
    for count in 1, 1000:
        print(f"  {count:4} open replies                {measure(way, folder, 'hold', count)[0]}")
    if starts:
        print(f"  start                            {statistics.median(starts) * 1e3:.0f} ms")


def main():
    ways = {way.__name__: way for way in (direct, abx, tunnel, mitmproxy)}
    names = sys.argv[1:] or list(ways)
    if not set(names) <= set(ways):
        sys.exit(__doc__)
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with tempfile.TemporaryDirectory(prefix="abx-bench-") as folder:
        if not rig.isolate(folder):
            sys.exit("no network and mount namespaces can be made")
        mocks.certify(folder, [HOST])
        mocks.Resolver(PUBLIC)
        with running(LOAD, "serve", PUBLIC, f"{folder}/site.pem", f"{folder}/site.key"):
            until(lambda: is_listening((PUBLIC, 443)), "the server")
            for name in names:
                if name == "mitmproxy" and not harness.find("mitmdump"):
                    print("mitmproxy is left out: mitmdump is not installed")
                else:
                    report(ways[name], folder)


if __name__ == "__main__":
    main()
