"""
A sandbox of an earlier release, which has a private copy of .git, meets this release's server.
The copy is built here as that release built it, unless $ABX_OLD_PROGRAM names the real one.
"""

import fcntl
import glob
import json
import os
import shutil
import signal
import struct

import outages
from gitbox import GitCase
from harness import is_alive, main, until
from terminals import Tmux

OLD_PROGRAM = os.environ.get("ABX_OLD_PROGRAM")
ADDED_SETTINGS = (
    b"\n[gc]\n\tauto = 0\n\tpackRefs = false\n\tpruneExpire = never\n"
    b"[maintenance]\n\tauto = false\n[extensions]\n\tpreciousObjects = true\n"
)
WITH_BASE = "index", "packed-refs", "logs/HEAD", "logs/refs/stash"
COPIED = "config", "HEAD", "ORIG_HEAD", "MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "info/exclude"
IDENTITY = "NAME=Agent", "EMAIL=agent@example.com"
NOTICE = "an upgrade ended its sandbox"


def fnv(data):
    value = 0xCBF29CE484222325
    for byte in data:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return struct.unpack("q", struct.pack("Q", value))[0]


class HandoverCase(GitCase):
    def start_old(self):
        """Leaves "box" running with no server, and nothing that copies its git state."""
        program, self.program = self.program, OLD_PROGRAM or self.program
        usual = f"image: {self.image}\nnetwork: off\n"
        self.settings(usual if OLD_PROGRAM else f"{usual}protect: off\n")
        self.sandbox("box")
        self.settings(usual)
        session, server = self.sessions()["box"], self.server_pid()
        self.container, self.pids = session["container"], outages.processes(self)
        self.session = f"{self.state}/sessions/{session['id']:08x}"
        self.shield, self.aside = (
            f"{self.session}/shield",
            f"{self.state}/aside-{session['id']:08x}",
        )
        children = [pid for pid, parent in outages.parents().items() if parent == server]
        outages.kill([pid for pid in children if "standby" in self.read(f"/proc/{pid}/cmdline")])
        outages.stop_server(self)
        self.program = program
        if not OLD_PROGRAM:
            self.make_copy()

    def make_copy(self):
        real, memory = f"{self.project}/.git", {}
        own = self.folder(f"{self.shield}/git0")
        for name in COPIED + WITH_BASE:
            if not os.path.exists(f"{real}/{name}"):
                continue
            host = self.read(f"{real}/{name}", binary=True)
            self.write(f"{own}/{name}", text := host + ADDED_SETTINGS * (name == "config"))
            hashes = {"host": {"meaning": fnv(host)}, "own": {"meaning": fnv(text)}}
            memory[name if "/" in name else f"/{name}"] = hashes
            if name in WITH_BASE:
                self.write(f"{own}.{os.path.basename(name)}", host)
        watched = [{"path": f"{self.project}/.envrc", "existed": False}]
        shield = {"mounts": [], "gits": [{"path": real, "id_len": 20}], "watched": watched}
        self.write(
            f"{self.shield}/record.json",
            json.dumps({"version": 1, "shield": shield, "git0": memory}),
        )
        record = json.loads(self.read(f"{self.session}/session.json"))
        record["spec"].update(protect=True, shield=shield, warnings=[])
        self.write(f"{self.session}/session.json", json.dumps(record))

    def old(self, script):
        """Runs it on the private copy."""
        identity = [f"-eGIT_{who}_{what}" for who in ("AUTHOR", "COMMITTER") for what in IDENTITY]
        where = ["exec", *identity, self.container]
        if not OLD_PROGRAM:
            top = "/workspace/project"
            # podman's own limits can be above what this machine allows.
            limits = "--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096"
            where = ["run", "--rm", "--network=none", *limits, *identity, f"-w{top}"]
            where += [f"-v{self.project}:{top}", f"-v{self.shield}/git0:{top}/.git"]
            where += [f"-v{self.project}/.git/{n}:{top}/.git/{n}" for n in ("objects", "refs")]
            where += [self.image]
        return self.podman(*where, "sh", "-ec", script)

    def edit_record(self, **fields):
        path = f"{self.shield}/record.json"
        self.write(path, json.dumps({**json.loads(self.read(path)), **fields}))

    def upgrade(self):
        result = self.call("server", "restart")
        self.assertEqual((result.returncode, result.stdout), (0, "box\n"), result.stderr)
        self.assertIn("resuming box", result.stderr)
        until(lambda: not os.path.exists(self.shield), "the folder to go")
        return result.stderr

    def upgrade_whole(self):
        said = self.upgrade()
        self.assertFalse(os.path.exists(self.aside), said)

    def warnings(self):
        return "\n".join(self.sessions()["box"]["warnings"])

    def await_handover(self):
        until(lambda: not self.sessions()["box"]["protections"]["handover"]["pending"], "it")


class State(HandoverCase):
    def test_a_branch_a_commit_and_staged_files(self):
        self.start_old()
        self.old("git switch -qc side; echo two >file; git commit -qam Two; echo a >a; git add a")
        self.old("echo b >b; git add -N b")
        self.upgrade_whole()
        status = "## side\nA  a\n A b"
        self.assertEqual(self.git("status", "-sb"), status)
        self.assertEqual(self.inside("box", "git status -sb"), status + "\n")
        self.assertEqual(self.git("reflog", "-1", "--format=%gs"), "commit: Two")
        self.assertEqual(self.git("reflog", "-1", "--format=%gs", "side"), "commit: Two")
        self.assertIn(NOTICE, self.warnings())
        self.assertIn(NOTICE, self.abx("capture", "box", "--join"))
        self.assertTrue(self.sessions()["box"]["protections"]["files"]["filtered"])
        self.assertEqual(self.abx("server", "restart"), "")

    def test_both_sides_staged_stashed_and_excluded(self):
        self.commit({"gone": "x\n"})
        self.write(".git/info/exclude", "/old\n")
        self.start_old()
        self.old("echo inside >file; git stash -qm inside; echo a >a; git add a; git rm -q gone")
        self.old("echo /inside >>.git/info/exclude")
        self.write("b", "b\n")
        self.git("stash", "-qum", "outside", "--", "b")
        self.write("c", "c\n")
        self.git("add", "c")
        self.write(".git/info/exclude", "/outside\n")
        self.upgrade_whole()
        self.assertEqual(self.git("status", "-s"), "A  a\nA  c\nD  gone")
        stashes = sorted(self.git("stash", "list", "--format=%s").split("\n"))
        self.assertEqual(stashes, ["On main: inside", "On main: outside"])
        self.assertEqual(
            self.git("rev-parse", "stash"), self.git("log", "-g", "-1", "--format=%H", "stash")
        )
        self.assertEqual(self.read(".git/info/exclude"), "/outside\n/inside\n")

    def test_packed_references(self):
        self.git("branch", "doomed")
        self.git("pack-refs", "--all")
        self.start_old()
        self.old("git branch -qD doomed; git commit -qm Two --allow-empty; git tag made")
        self.old("git pack-refs --all")
        self.git("tag", "users", "HEAD")
        self.git("pack-refs", "--all")
        self.upgrade_whole()
        listed = self.git("for-each-ref", "--format=%(refname:short) %(subject)")
        self.assertEqual(listed, "main Two\nmade Two\nusers Write file")

    def conflict(self):
        self.git("switch", "-qc", "side")
        self.commit({"file": "side\n"})
        self.git("switch", "-q", "main")
        self.commit({"file": "main\n"})

    def finish_inside(self, script, command):
        self.conflict()
        self.start_old()
        self.old(script)
        self.upgrade_whole()
        self.inside(
            "box", f"echo both >file; git add file; GIT_EDITOR=true git {command} --continue"
        )
        self.assertEqual(self.git("status", "-sb"), "## main")
        self.assertEqual(self.git("show", "HEAD:file"), "both")

    def test_a_rebase(self):
        self.finish_inside("! git rebase side", "rebase")

    def test_git_am(self):
        self.finish_inside("! git format-patch -1 --stdout side | git am -3", "am")

    def test_a_merge_that_was_finished_inside(self):
        self.conflict()
        self.git("merge", "side", check=False)
        self.start_old()
        self.old("echo both >file; git commit -qam Merged")
        self.upgrade_whole()
        self.assertFalse(os.path.exists(f"{self.project}/.git/MERGE_HEAD"))
        self.assertEqual(self.git("status", "-s"), "")

    def test_a_bisection(self):
        for number in range(4):
            self.commit({"file": f"{number}\n"})
        self.start_old()
        log = self.old("git bisect start HEAD HEAD~4 >/dev/null; git bisect log")
        self.upgrade_whole()
        self.assertEqual(self.git("bisect", "log"), log.strip())
        self.git("bisect", "reset")
        self.assertEqual(self.git("branch", "--show-current"), "main")

    def test_a_return_to_a_commit_with_the_users_submodule(self):
        self.git("branch", "before")
        self.repository(source := f"{self.root}/source")
        self.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", source, "sub")
        self.commit({})
        self.git("switch", "-q", "before")
        self.start_old()
        self.old("git switch -q main")
        self.upgrade_whole()
        self.assertEqual(self.git("status", "-sb"), "## main")

    def test_worktrees(self):
        self.start_old()
        self.old("git worktree add -q tree; git worktree add -q /tmp/away; cd tree; >a; git add a")
        self.upgrade_whole()
        self.assertEqual(self.git("status", "-sb", cwd=f"{self.project}/tree"), "## tree\nA  a")
        self.assertEqual(self.inside("box", "git -C tree status -sb"), "## tree\nA  a\n")

    def test_settings(self):
        self.git("remote", "add", "origin", "/origin")
        self.start_old()
        self.old("git remote add fork /fork; git config core.pager planted")
        self.old("git config branch.main.remote origin; git config branch.main.merge refs/heads/x")
        self.upgrade_whole()
        self.assertEqual(self.git("config", "branch.main.remote"), "origin")
        self.assertNotRegex(self.read(".git/config"), "fork|planted|gc|precious")
        self.assertEqual(self.inside("box", "git config remote.fork.url"), "/fork\n")
        self.assertRegex(
            self.abx("held"), r"(?s)core\.pager.*remote\.fork|remote\.fork.*core\.pager"
        )

    def test_the_users_later_settings_stay(self):
        self.git("config", "pull.ff", "only")
        self.git("config", "tag.sort", "refname")
        self.start_old()
        self.old("git config push.default current; git config merge.ff false")
        self.git("config", "--unset", "pull.ff")
        self.git("config", "tag.sort", "taggerdate")
        self.git("config", "merge.ff", "only")
        self.assertIn(".git/config", self.upgrade())
        now = self.git("config", "--local", "--get-regexp", "^(pu|tag|merge)").split("\n")
        self.assertEqual(now, ["tag.sort taggerdate", "merge.ff only", "push.default current"])
        self.assertIn("ff = false", self.read(f"{self.aside}/git0/config"))


class Hostile(HandoverCase):
    def test_nothing_that_the_filter_refuses_reaches_the_host(self):
        self.write(secret := f"{self.root}/secret", "secret\n")
        head = self.git("rev-parse", "HEAD")
        self.start_old()
        self.old(
            f"""
            git update-index --add --cacheinfo 160000,{head},nested
            git init -q nested; >a; git add a; cd .git
            ln -s {secret} MERGE_MSG; mkdir -p info rebase-merge; echo {head} >info/grafts
            echo '* filter=planted' >info/attributes
            echo 'exec planted' >rebase-merge/git-rebase-todo
            echo '{head} refs/replace/{head}' >packed-refs
            echo '{head} refs/../planted' >>packed-refs
            echo /tmp >commondir; echo nonsense >HEAD; echo planted >../.envrc
            """
        )
        self.edit_record(alarms=["an old alarm"])
        said = self.upgrade()
        for name in "MERGE_MSG", "info/grafts", "commondir", "HEAD", "packed-refs", "index":
            self.assertIn(f".git/{name}", said)
            self.assertTrue(os.path.lexists(f"{self.aside}/git0/{name}"))
        for name in "MERGE_MSG info/grafts info/attributes commondir planted refs/replace".split():
            self.assertFalse(os.path.lexists(f"{self.project}/.git/{name}"), name)
        self.assertRegex(self.read(".git/rebase-merge/git-rebase-todo"), "^# left out")
        self.assertEqual(self.git("ls-files", "a", "nested"), "a")
        self.assertEqual(self.read(".git/HEAD"), "ref: refs/heads/main\n")
        for text in self.aside, "an old alarm", ".envrc was created":
            self.assertIn(text, self.warnings())

    def test_the_host_keeps_what_both_changed(self):
        self.start_old()
        self.old("echo inside >file; git add file; git worktree add -q --detach tree")
        self.write("file", "outside\n")
        self.git("add", "file")
        self.git("worktree", "add", "-q", "--detach", tree := f"{self.root}/tree")
        self.assertRegex(self.upgrade(), r"\.git/worktrees/tree.*\.git/index")
        self.assertEqual(self.git("show", ":file"), "outside")
        self.assertEqual(self.read(".git/worktrees/tree/gitdir"), f"{tree}/.git\n")


class Sessions(HandoverCase):
    def setUp(self):
        super().setUp()
        self.start_old()
        self.old("git switch -qc side")

    def branch(self):
        return self.git("branch", "--show-current")

    def test_a_reboot_came_first(self):
        outages.kill(self.pids)
        outages.change_boot(self)
        self.assertEqual(self.abx("server", "restart"), "")
        self.assertEqual((self.branch(), self.sessions()["box"]["interrupted"]), ("side", "reboot"))

    def test_it_had_exited(self):
        self.podman("rm", "-f", "-t0", self.container)
        record = json.loads(self.read(path := f"{self.session}/session.json"))
        self.write(path, json.dumps({**record, "exited": True, "exit_code": 3}))
        self.assertEqual(self.abx("server", "restart"), "")
        self.assertEqual((self.branch(), self.sessions()["box"]["exit_code"]), ("side", 3))

    def test_stop_hands_over_too(self):
        self.abx("stop", "box")
        self.assertEqual(self.branch(), "side")

    def test_the_cockpit_offers_it(self):
        self.await_handover()
        tmux = Tmux(self, "abx-tui")
        tmux.expect("An upgrade ended it")
        tmux.type("")
        self.expect_resumed("box", "abx-tui: an upgrade")

    def test_a_restart_waits_for_the_lock_and_a_crash_is_made_good(self):
        def workers():
            paths = glob.glob("/proc/[0-9]*/cmdline")
            return [
                int(p.split("/")[2]) for p in paths if f"handover\0{self.shield}" in self.read(p)
            ]

        lock = os.open(self.shield, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        self.abx("list")
        until(workers, "the handover")
        self.kill_server()
        for pid in workers():
            os.kill(pid, signal.SIGKILL)
            until(lambda: not is_alive(pid), "it to end")
        self.assertEqual(self.sessions()["box"]["interrupted"], "upgrade")
        resume = self.spawn("resume", "--all")
        until(lambda: self.sessions()["box"]["state"] != "exited" and workers(), "the restart")
        self.assertEqual((self.branch(), resume.poll()), ("main", None))
        os.close(lock)
        self.assertEqual(resume.communicate()[0], b"box\n")
        self.assertEqual(self.inside("box", "git branch --show-current"), "side\n")

    def test_a_second_run_changes_nothing(self):
        self.old("git worktree add -q tree; echo two >file; git stash -q")
        self.old("git bisect start; >a; git add a")
        shutil.copytree(self.shield, saved := f"{self.root}/saved")
        self.await_handover()
        until(lambda: not os.path.exists(self.shield), "the folder to go")
        outages.stop_server(self)
        shutil.copytree(saved, self.shield)
        memory = json.loads(self.read(f"{saved}/record.json"))["git0"]
        self.edit_record(git0={**memory, "worktrees/tree:claimed": True, "bisect:claimed": True})
        self.upgrade_whole()
        self.assertEqual(self.git("stash", "list").count("stash@"), 1)
        self.assertEqual(self.git("status", "-sb"), "## side\nA  a\n?? tree/")

    def test_a_newer_record_is_left_alone(self):
        self.edit_record(version=99)
        before = self.read(f"{self.shield}/record.json")
        self.assertEqual(self.abx("server", "restart"), "")
        self.assertIn("from a newer abx-tui", self.warnings())
        self.abx("stop", "box")
        self.assertEqual((self.branch(), self.read(f"{self.aside}/record.json")), ("main", before))

    def test_a_damaged_record(self):
        self.write(f"{self.shield}/record.json", "")
        self.assertIn("could not be handed over", self.upgrade())
        self.assertEqual(self.read(f"{self.aside}/git0/HEAD"), "ref: refs/heads/side\n")


class Workspace(GitCase):
    def test_it_runs_on(self):
        self.sandbox("tree", "--worktree")
        self.inside("tree", "touch /tmp/still-here")
        shield = f"{self.state}/sessions/{self.sessions()['tree']['id']:08x}/shield"
        self.write(f"{shield}/record.json", '{"version": 1}')
        self.assertEqual(self.abx("server", "restart"), "")
        until(lambda: not os.path.exists(shield), "the folder to go")
        self.inside("tree", "test -e /tmp/still-here")


if __name__ == "__main__":
    main()
