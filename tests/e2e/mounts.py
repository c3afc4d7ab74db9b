"""For the tests that mount something."""

import ctypes


def own_mounts():
    """As root, moves to a mount namespace from which no mount reaches the machine."""
    clone_newns, recursive_slave = 0x20000, 0x4000 | 0x80000
    libc = ctypes.CDLL(None)
    return not libc.unshare(clone_newns) and not libc.mount(None, b"/", None, recursive_slave, None)
