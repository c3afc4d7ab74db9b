"""
Stands in for the abx-init of the first release, on the host and for one command. It reads what
version 1 has of each request, and ignores the rest. A `version` above 1 reports more than we know.
"""

import fcntl
import lzma
import os
import select
import signal
import socket
import struct
import termios

from frames import Peer, Reader

SPAWN, ADOPT, SIGNAL, RELEASE = 1, 2, 3, 4
STARTED, EXITED = 64, 67


def make_ring(stored):
    """An empty one of version 1, or the one in that file."""
    ring = os.memfd_create("abx-ring", os.MFD_ALLOW_SEALING)
    if stored:
        with lzma.open(stored) as file:
            os.write(ring, file.read())
    else:
        os.write(ring, struct.pack("<I", 1).ljust(64 + (256 << 10), b"\0"))
    fcntl.fcntl(ring, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | (0 if stored else fcntl.F_SEAL_GROW))
    return ring


def fill_ring(master, ring):
    """While no server runs. It never comes round, in these tests."""
    (head,) = struct.unpack("<Q", os.pread(ring, 8, 8))
    head += os.pwrite(ring, os.read(master, 4096), 64 + head)
    os.pwrite(ring, struct.pack("<Q", head), 8)


def spawn(request, ring):
    """The command's process id, and the descriptors that the server gets."""
    pipes = request.take(5)[4] & 2
    cols, rows, _ = request.varint(), request.varint(), request.varint()
    folder, argv, env = request.blob(), request.strings(), request.strings()
    if pipes:
        (read, write), out, errors = os.pipe(), os.pipe(), os.pipe()
        ours, theirs = [write, out[0], errors[0]], [read, out[1], errors[1]]
    else:
        master, slave = os.openpty()
        fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, cols, 0, 0))
        os.set_blocking(master, False)
        ours, theirs = [master, ring], [slave] * 3
    if not (pid := os.fork()):
        os.setsid()
        for number, fd in enumerate(theirs):
            os.dup2(fd, number)
        os.chdir(folder)
        os.execvpe(argv[0], argv, dict(variable.split("=", 1) for variable in env))
    for fd in set(theirs):
        os.close(fd)
    return pid, ours


def serve(listener, version, ring):
    server = Peer(listener.accept()[0])
    pid, fds = spawn(Reader(server.frame()[1]), ring)
    started, piped = bytes([version, 0, 0]) + b"more" * (version - 1), len(fds) == 3
    server.send(STARTED, started, fds)
    if version > 1:
        server.send(200, b"from a later abx-init")
    for fd in fds if piped else []:
        os.close(fd)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    code = None
    while True:
        if code is None and (ended := os.waitpid(pid, os.WNOHANG))[0]:
            code = bytes([os.WEXITSTATUS(ended[1])])
            server.send(EXITED, code)
        if woken in select.select([server.socket, woken], [], [])[0]:
            os.read(woken, 1)
            continue
        try:
            kind, payload = server.frame()
        except (EOFError, ConnectionError):
            kind = RELEASE if piped else None
        if kind is None:
            while fds[0] in select.select([listener, fds[0]], [], [])[0]:
                fill_ring(*fds)
            server = Peer(listener.accept()[0])
        elif kind == ADOPT:
            server.send(STARTED, started, fds)
        elif kind == SIGNAL:
            os.killpg(pid, payload[0])
        elif kind == RELEASE:
            return code or os.killpg(pid, signal.SIGKILL)


def main(version, stored_ring):
    if os.fork():
        os._exit(0)
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    for number in range(3):
        os.dup2(null, number)
    os.set_inheritable(3, False)
    listener = socket.socket(fileno=3)
    listener.setblocking(True)
    serve(listener, version, make_ring(stored_ring))
