"""A reboot as abx-tui finds it afterwards. tests/vm/test_login.py has the real one."""

import contextlib
import glob
import json
import os
import signal
import uuid

from harness import is_alive, until


def parents():
    found = {}
    for path in glob.glob("/proc/[0-9]*/stat"):
        with contextlib.suppress(OSError), open(path, errors="replace") as stat:
            found[int(path.split("/")[2])] = int(stat.read().rsplit(")", 1)[1].split()[1])
    return found


def processes(case):
    """Those of the test's sessions: each abx-init, with all that is above and below it."""
    parent_of, pids = parents(), []
    for session in case.sessions().values():
        if session["state"] == "exited" or session["parent"]:
            continue
        if session["container"]:
            shown = "{{.State.ConmonPid}} {{.State.Pid}}"
            pids += map(int, case.podman("inspect", "-f", shown, session["container"]).split())
        else:
            pids.append(int(case.abx("exec", session["name"], "--", "sh", "-c", "echo $PPID")))
    for pid in pids:
        pids += [child for child, parent in parent_of.items() if parent == pid]
    return pids


def kill(pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    until(lambda: not any(map(is_alive, pids)), "the processes to end")


def change_boot(case):
    boot = str(uuid.uuid4())
    for path in glob.glob(f"{case.state}/sessions/*/running.json"):
        case.write(path, json.dumps({**json.loads(case.read(path)), "boot": boot}), 0o600)


def stop_server(case):
    server = case.server_pid()
    os.kill(server, signal.SIGTERM)
    until(lambda: not is_alive(server), "the server to end")


def reboot(case):
    """The server gets to save, but containers and sockets stay behind."""
    pids = processes(case)
    stop_server(case)
    kill(pids)
    change_boot(case)


def cut_power(case, last_work):
    """Nothing of ours gets to tidy up, and no server sees what `last_work` does."""
    pids, server = processes(case), case.server_pid()
    children = [pid for pid, parent in parents().items() if parent == server]
    monitors = [pid for pid in children if case.read(f"/proc/{pid}/comm") == "abx-protect\n"]
    kill([server])
    last_work()
    kill(monitors + pids)
    change_boot(case)
