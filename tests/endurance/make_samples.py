"""
Has the program write one file of each format, and stores them as the next set in samples/. Run it,
as root, before a release in which a format is new or has a new version: "make samples".
"""

import glob
import json
import lzma
import os
import select
import signal
import socket
import subprocess
import threading

import frames
import samples
from harness import BUSYBOX_IMAGE, is_alive, main, until
from mocks import Server
from samples import CONFIG, PLACE, PROJECT, STATE, SampleCase
from terminals import Tmux

TYPED = {
    f"{CONFIG}/config.yaml": f"version: 1\nimage: {BUSYBOX_IMAGE}\nmemory: 3g\ntheme: sample\n"
    "profiles:\n  big: {pids: 999}\n",
    f"{CONFIG}/policy.yaml": 'version: 1\nagents: {deny: [cursor]}\nblock: ["terraform:apply"]\n',
    f"{CONFIG}/themes/sample.yaml": "version: 1\ndescription: A sample\ncolors:\n"
    + "".join(f'  {role}: "#123456"\n' for role in ("surface", "raised", "on_accent"))
    + "".join(f'  {role}: "#fedcba"\n' for role in "text muted line accent good warn bad".split()),
    f"{CONFIG}/agents/sample/agent.yaml": "version: 1\ndescription: An agent of a sample\n"
    "command: [echo, sample-agent]\nstate: [.sample]\nsign_in_files: [.sample/token]\n",
    f"{PLACE}/home/.sample/token": "made-up\n",
    f"{PLACE}/home/.gitconfig": "[user]\nname = Test User\nemail = user@example.com\n",
    f"{PROJECT}/.abx.yaml": "version: 1\ncpus: 3\nvariables: [SAMPLE_TOKEN]\n"
    "providers:\n  sample: {dockerfiles: [fragment]}\n",
    f"{PROJECT}/fragment": "ENV SAMPLE=yes\n",
    f"{PROJECT}/file": "one\n",
}
SCREEN = r"""seq 100; printf '\033]2;A title\a\033[1;31mred\033[0m 日本語 %0150d\n' 7"""
# Each command, and what its terminal then shows if it needs one.
CONVERSATION = [
    (["run", "--sandbox", "off", "--detach", "--name", "talk", "--", "cat"], None),
    (["send", "talk", "spoken", "--key", "Enter"], None),
    (["wait", "talk", "--text", "spoken\\sspoken"], None),
    (["capture", "talk"], None),
    (["list"], None),
    (["server", "status"], None),
    (["attach", "talk"], "spoken"),
    (["stop", "talk"], None),
]


class Samples(SampleCase):
    def tap(self, listener, heard):
        """Passes one connection on to the server, and notes each frame."""
        client = frames.Peer(listener.accept()[0])
        server = frames.connect(f"{self.socket}.real", None)
        with client.socket, server.socket:
            while True:
                ready = select.select([client.socket, server.socket], [], [])[0]
                source, sink = (client, server) if client.socket in ready else (server, client)
                try:
                    kind, payload = source.frame()
                    sink.send(kind, payload)
                except (EOFError, ConnectionError):
                    return
                content = json.loads(payload) if kind == frames.JSON else payload.hex()
                heard.append(["client" if source is client else "server", kind, content])

    def converse(self):
        self.abx("list")
        os.link(self.socket, f"{self.socket}.real")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(f"{self.socket}.tap")
            listener.listen()
            os.rename(f"{self.socket}.tap", self.socket)
            for command, shown in CONVERSATION:
                record = {"command": command, "shown": shown, "frames": []}
                (
                    tap := threading.Thread(target=self.tap, args=(listener, record["frames"]))
                ).start()
                if shown:
                    self.in_cockpit(" ".join(command), shown)
                else:
                    record["output"] = self.abx(*command)
                tap.join()
                yield json.dumps(record) + "\n"
        os.rename(f"{self.socket}.real", self.socket)

    def in_cockpit(self, command, *shown):
        tmux = Tmux(self, f"abx-tui {command}; echo left $?")
        tmux.expect(*shown)
        tmux.prefix("d")
        tmux.expect("left 0")

    def copy_ring(self):
        """With a checkpoint, and output that follows it."""
        self.host("ring", f"stty -echo; {SCREEN}; read x; echo after the checkpoint; read x")
        self.wait_text("ring", "日本語")
        self.abx("server", "restart")
        self.type("ring", "")
        self.wait_text("ring", "after the checkpoint")
        open_files = glob.glob(f"/proc/{self.server_pid()}/fd/*")
        (ring,) = [path for path in open_files if "abx-ring" in os.path.realpath(path)]
        content = lzma.compress(self.read(ring, binary=True))
        self.abx("stop", "ring")
        return content

    def copy_proxy(self):
        """Only a session without secrets has this file."""
        self.abx("shell", "--detach", "--name", "plain", env={"http_proxy": "http://127.0.0.1:9"})
        (path,) = glob.glob(f"{STATE}/sessions/*/proxy.json")
        content = self.read(path)
        self.abx("stop", "plain")
        return content

    def make_settings(self):
        for path, text in TYPED.items():
            self.write(path, text)
        self.git("init", "-q", "-b", "main", "--template=")
        self.git("add", "-A")
        self.git("commit", "-qm", "First")
        self.abx("trust")
        self.abx("secret", "set", "SAMPLE_TOKEN", "--file", input="made-up-value\n")
        tmux = Tmux(self, "abx-tui sample --network-off --detach --name agent; echo left $?")
        tmux.expect("Which one")
        tmux.type("copy")
        tmux.expect("left 0")
        self.addCleanup(self.podman, "rmi", self.sessions()["agent"]["image"], check=False)
        self.abx("stop", "agent")

    def make_sessions(self):
        self.host("ended", f"{SCREEN}; /bin/date -u 2>&-; exit 5", "-b", "date:")
        self.wait_exit("ended")
        for name in "work", "kept":
            script = f"echo {name} >>file; git commit -qam Work; echo new >untracked"
            self.host(name, script, "--worktree")
            self.wait_exit(name)
        self.abx("stop", "kept")
        mock = Server(self)
        options = "--audit", f"{PLACE}/audit", "--route", f"api.test={mock.address}"
        self.abx("shell", "--detach", "--name", "box", "--policy", "deny", *options)
        self.abx("network", "allow", "box", "always.test", "--always")
        self.type("box", "wget -qO- http://api.test/page")
        self.wait_text("box", "hello from api.test")
        remote = r"""printf '[remote "held"]\nurl = /held\n'"""
        self.inside("box", "echo '# held' >>.abx.yaml; cd .git; cp config config.lock")
        self.inside("box", f"cd .git; {remote} >>config.lock; mv config.lock config")
        until(lambda: len(self.sessions()["box"]["protections"]["files"]["held"]) == 2, "both")
        self.in_cockpit("attach ended work", "red 日本語", "work")

    def copy_claim(self):
        """What a server that runs as a unit leaves for the next command."""
        unit = self.spawn("server", "run", env={"ABX_UNIT": "abx-tui.service"})
        until(lambda: self.call("server", "status").returncode == 0, "the server")
        claim = self.read(f"{PLACE}/abx/run/unit.json")
        self.abx("server", "stop")
        unit.communicate()
        return claim

    def cut_power(self):
        """The sandbox changes its branch once the server has gone."""
        container = self.sessions()["box"]["container"]
        proxy = int(subprocess.check_output(["pgrep", f"-P{self.server_pid()}", "abx-egress"]))
        self.addCleanup(lambda: is_alive(proxy) and os.kill(proxy, signal.SIGKILL))
        os.kill(proxy, signal.SIGSTOP)
        pid = self.server_pid()
        self.abx("server", "stop")
        until(lambda: not is_alive(pid), "the server to end")
        self.git("branch", "side")
        self.podman("exec", container, "sh", "-c", "echo ref: refs/heads/side >.git/HEAD")
        for path in glob.glob(f"{STATE}/sessions/*/running.json"):
            self.write(path, json.dumps({**self.load(path), "boot": "an-earlier-boot"}) + "\n")

    def test_make(self):
        self.hide_machine()
        claim = self.copy_claim()
        conversation = "".join(self.converse())
        ring, proxy = self.copy_ring(), self.copy_proxy()
        self.make_settings()
        self.make_sessions()
        self.cut_power()
        os.makedirs(samples.SAMPLES, exist_ok=True)
        folder = f"{samples.SAMPLES}/{len(samples.numbered()) + 1}"
        samples.store(f"{folder}/files")
        self.write(f"{folder}/conversation.jsonl", conversation)
        self.write(f"{folder}/ring.xz", ring)
        self.write(f"{folder}/proxy.json", proxy)
        self.write(f"{folder}/unit.json", claim)
        versions = samples.format_versions()
        self.write(f"{folder}/versions.json", json.dumps(versions, indent=2) + "\n")
        print(f"\nAdd {folder} to git, and a test of each new format to test_samples.py.")


if __name__ == "__main__":
    main()
