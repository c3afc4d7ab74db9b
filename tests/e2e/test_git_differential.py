"""Everyday git, split between the host and two sandboxes, does what it does on the host alone.

Every step runs in the project, on a random side, and in a second copy that no sandbox has.
ABX_TESTS_SEEDS, such as "7" or "1-50,99", picks the sequences.

Left out, because they are held back or refused: editing or deleting a protected file, conflicts
in one, `prune`, `repack -d`, `replace`, `worktree move`, moving a submodule, adding a nested
repository that is no submodule, new remote URLs, and `rebase --exec`.
"""

import difflib
import glob
import os
import random
import shutil
import textwrap

from git_image import PROTECT, WholeGitCase
from harness import main

SEEDS = os.environ.get("ABX_TESTS_SEEDS", "3-4")
MOST_STEPS = 1500
LOOK_INSIDE_EVERY = 8  # steps

PROTECTED = {
    ".vscode": [".vscode/settings.json", ".vscode/tasks.json"],
    ".claude": [".claude/settings.json", ".claude/commands/review.md"],
    ".husky": [".husky/pre-commit"],
    ".mcp.json": [".mcp.json"],
    ".envrc": [".envrc"],
}
ORDINARY = ["src/a", "src/b", "src/deep/c", "docs/d", "docs/e"]

ENVIRONMENT = """export LC_ALL=C GIT_EDITOR=true GIT_ALLOW_PROTOCOL=file \
GIT_AUTHOR_NAME=Author GIT_AUTHOR_EMAIL=author@example.com \
GIT_COMMITTER_NAME=Committer GIT_COMMITTER_EMAIL=committer@example.com \
GIT_AUTHOR_DATE='@{time} +0000' GIT_COMMITTER_DATE='@{time} +0000'
"""
EPOCH = 4_000_000_000  # In the future, so that no log expires, whenever the test runs.

# These write nothing, so they cannot repair what a step has left behind.
STATE = """
git for-each-ref --format='%(refname) %(objectname) %(upstream)'
git log -g --format='%gd %H %gs' --ignore-missing refs/stash --
git worktree list --porcelain
git --git-dir=remotes/origin.git for-each-ref --format='remote %(refname) %(objectname)'
for tree in . trees/* libs/*; do
    [ -e $tree/.git ] || continue
    echo "in $tree"
    case $tree in libs/*) git -C $tree show-ref --head; esac
    git -C $tree ls-files -s -t
done
files() { find . -name .git -prune -o -path ./remotes -prune -o "$@" -print | sort; }
files -type f | xargs md5sum
files ! -type d '(' -type l -o -perm -100 ')'
"""
STATUS = "git status --porcelain --branch"


def lines(name):
    return "".join(f"{name} {number}\n" for number in range(1, 13))


def is_protected(path):
    return path.split("/")[0] in PROTECTED


class Sequence:
    """Chooses the steps by looking at the copy. Each move yields (kind, script) or, for what the
    host must do, (kind, script, "host"). The step has run when the move goes on."""

    def __init__(self, seed, case):
        self.random = random.Random(seed)
        self.case = case
        self.number = 0
        self.missing = {kind for kinds in self.MOVES.values() for kind in kinds}

    def ask(self, *args):
        answer = self.case.git("--no-optional-locks", *args, cwd=self.case.copy, check=False)
        return answer.splitlines()

    def exists(self, pattern):
        found = glob.glob(pattern, root_dir=self.case.copy, recursive=True)
        return sorted(found)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def name(self):
        self.number += 1
        return f"n{self.number}"

    def file(self):
        paths = self.exists("src/**") + self.exists("docs/**")
        files = [path for path in paths if os.path.isfile(f"{self.case.copy}/{path}")]
        return self.pick(*files or ["notes"])

    def branch(self):
        names = self.ask("for-each-ref", "--format=%(refname:short)", "refs/heads")
        return self.pick(*names or ["none"])

    def commit_id(self, *limits):
        return self.pick(*self.ask("rev-list", *limits or ["--branches", "--tags"]) or ["HEAD"])

    def target(self):
        """The tags keep the first differences in reach after the branches have been merged."""
        return self.branch() if self.chance(0.5) else self.pick(*self.ask("tag", "-l", "start/*"))

    def change(self):
        name = self.name()
        file, new = self.file(), f"{self.pick('src', 'docs', 'src/deep')}/{name}"
        return self.pick(
            f"echo {name} >>{file}",
            f"sed -i '{self.random.randint(1, 12)}s/$/ {name}/' {file}",
            f"echo {name} >>{file} && chmod +x {file}",
            f"mkdir -p {os.path.dirname(new)} && seq 12 | sed 's/^/{name} /' >{new}",
        )

    def untracked(self):
        return self.ask("ls-files", "--others", "--exclude-standard")

    def add_all(self):
        """A submodule's folder stays behind on a commit from before it, as a nested repository."""
        nested = any(path.startswith("libs/") for path in self.untracked())
        return "git add -A" + (" -- . ':!libs'" if nested else "")

    def usually_clean(self):
        """Most commands refuse to start with changes in the way, which is compared too."""
        if self.chance(0.85) and self.ask("status", "--porcelain", "--ignore-submodules"):
            commit = f"{self.add_all()} && git commit -qm {self.name()}"
            yield None, self.pick(commit, commit, "git reset -q --hard")

    def finish(self):
        """Brings an operation that has stopped to its end, in steps that any side may take."""
        markers = {
            "rebase-apply/applying": "am",
            "rebase-apply": "rebase",
            "rebase-merge": "rebase",
            "MERGE_HEAD": "merge",
            "CHERRY_PICK_HEAD": "cherry-pick",
            "REVERT_HEAD": "revert",
        }
        for attempt in range(5):
            operation = next((markers[m] for m in markers if self.exists(f".git/{m}")), None)
            conflicts = sorted({line.split("\t")[1] for line in self.ask("ls-files", "-u")})
            assert not any(map(is_protected, conflicts)), f"the test made conflicts: {conflicts}"
            if not operation:
                if conflicts:
                    yield None, "git reset -q --hard"
                return
            if self.chance(0.2):
                yield from self.pick(self.gc, self.pack_refs, self.tag)()
            solvable = all(path.startswith(("src/", "docs/", "notes")) for path in conflicts)
            go_on = self.chance(0.9 if f"{operation} --continue" in self.missing else 0.4)
            if attempt == 4:
                yield None, f"git {operation} --quit; git reset -q --hard"
            elif conflicts and solvable and attempt < 3 and go_on:
                solve = f"mkdir -p $(dirname $f); echo $f {self.name()} >$f; git add --sparse $f"
                yield None, f"for f in {' '.join(conflicts)}; do {solve}; done"
                yield f"{operation} --continue", f"git {operation} --continue"
            else:
                yield f"{operation} --abort", f"git {operation} --abort"

    def diverge(self):
        """Gives a branch that conflicts with HEAD."""
        yield from self.usually_clean()
        theirs, file = self.name(), self.file()
        commit = f"echo %s >>{file} && git add --sparse {file} && git commit -qm Diverge"
        yield "switch -c", f"git switch -c {theirs} && " + commit % theirs
        yield "switch -c", f"git switch -c {self.name()} HEAD^ && " + commit % self.name()
        return theirs

    def commit(self):
        yield None, self.change()
        yield "add", self.pick(self.add_all(), f"git add {self.file()}")
        yield "commit", f"git commit -m {self.name()}"

    def commit_all(self):
        yield "commit -a", f"{self.change()}; git commit -am {self.name()}"

    def commit_path(self):
        file, name = self.file(), self.name()
        yield "commit -- path", f"echo {name} >>{file}; git commit -m {name} -- {file}"

    def amend(self):
        yield "commit --amend", f"{self.change()}; git commit -a --amend -m {self.name()}"

    def switch(self):
        yield from self.usually_clean()
        yield "switch -c", f"git switch -c {self.pick('', 'topic/')}{self.name()} {self.target()}"
        yield "switch", f"git switch {self.branch()}"

    def checkout(self):
        yield from self.usually_clean()
        yield "checkout", f"git checkout {self.pick('', '-f ')}{self.commit_id()}"

    def restore(self):
        file = self.file()
        yield None, f"echo {self.name()} >>{file}; git add {file}; {self.change()}"
        ways = ".", f"--staged {file}", f"-SW {file}", f"--source {self.target()} {file}"
        yield "restore", f"git restore {self.pick(*ways)}"

    def reset_hard(self):
        yield "reset --hard", f"git reset --hard {self.target()}"

    def reset(self):
        # Otherwise a commit could pair a submodule with a .gitmodules that does not list it.
        target = self.pick("HEAD^", self.target())
        if self.ask("diff", "--cached", "--name-only", target, "--", ".gitmodules"):
            target = "HEAD"
        for mode in self.random.sample(["--soft", "--mixed"], 2):
            if mode == "--soft" or not self.ask("diff", "--name-only", target, "--", ".gitmodules"):
                yield f"reset {mode}", f"git reset {mode} {target}"

    def remove(self):
        yield "rm", f"git rm {self.pick('', '-f ', '--cached ')}{self.file()}"

    def move(self):
        yield "mv", f"git mv {self.file()} src/{self.name()}"

    def stash(self):
        yield None, f"echo {self.name()} >>{self.file()}; {self.change()}"
        # With -u, git would delete a protected file that a reset has left untracked.
        everything = self.chance(0.4) and not any(map(is_protected, self.untracked()))
        yield "stash", "git stash push" + (" -u" if everything else "")
        if self.chance(0.4):
            yield from self.switch()
        action = self.pick("pop", "pop", "pop --index", "apply", "drop", "list")
        yield f"stash {action.split()[0]}", f"git stash {action}"

    def merge(self):
        yield from self.usually_clean()
        yield "merge", f"git merge {self.pick('', '--no-ff ')}{self.target()}"

    def merge_with_conflict(self):
        theirs = yield from self.diverge()
        yield None, f"git merge {theirs}"

    def rebase(self):
        yield from self.usually_clean()
        yield "rebase", f"git rebase {self.pick('', '-i ', '--autostash ')}{self.target()}"

    def rebase_with_conflict(self):
        theirs = yield from self.diverge()
        yield None, f"git rebase {self.pick('', '', '--apply ')}{theirs}"

    def cherry_pick(self):
        yield from self.usually_clean()
        others = "--no-merges", "--branches", "--tags", "^HEAD"
        yield "cherry-pick", f"git cherry-pick {self.commit_id(*others)}"

    def revert(self):
        yield from self.usually_clean()
        # Taking back a commit that added a protected file would delete it.
        paths = [f":!{top}" for top in PROTECTED]
        own = self.commit_id("--no-merges", "--min-parents=1", "-4", "HEAD", "--", *paths)
        yield "revert", f"git revert --no-edit {own}"

    def bisect(self):
        yield from self.usually_clean()
        yield "bisect start", f"git bisect start {self.target()} first"
        for _ in range(2):
            yield "bisect step", f"git bisect {self.pick('good', 'bad')}"
        yield "bisect reset", "git bisect reset"

    def am(self):
        yield from self.usually_clean()
        paths = "--", "src", "docs"
        commit = self.commit_id("--no-merges", "--branches", "--tags", "^HEAD", *paths)
        patch = f"git format-patch -1 --stdout {commit} {' '.join(paths)}"
        yield "am", f"{patch} | git am {self.pick('', '-3')}"

    def tag(self):
        yield "tag", f"git tag {self.pick('', '-am Release ')}{self.name()}"
        if self.chance(0.3):
            yield None, f"git tag -d {self.pick(*self.ask('tag', '-l', 'n*') or ['none'])}"

    def gc(self):
        yield "gc", "git gc -q"

    def pack_refs(self):
        yield "pack-refs", "git pack-refs --all"

    def worktree(self):
        """Leaves the worktree in place for the moves that follow."""
        name = self.name()
        if len(self.exists("trees/*")) < 2:
            start = self.pick(f"-b {name} trees/{name}", f"--detach trees/{name}")
            yield "worktree add", f"git worktree add {start} {self.target()}"
        for tree in self.exists("trees/*"):
            commit = f"echo {name} >>notes && git add notes && git commit -m {name}"
            yield "commit in a worktree", f"cd {tree} && {commit}"
            yield None, f"git branch -D $(git -C {tree} branch --show-current)"
        yield None, "git worktree prune"

    def worktree_remove(self):
        if not self.exists("trees/*"):
            yield from self.worktree()
        for tree in self.exists("trees/*")[:1]:
            yield "worktree remove", f"git worktree remove {tree}"

    def worktree_prune(self):
        if not self.exists("trees/*"):
            yield from self.worktree()
        for tree in self.exists("trees/*")[:1]:
            yield None, f"rm -rf {tree}", "host"  # Its .git file is protected.
            yield "worktree prune", "git worktree prune"

    def with_submodule(self):
        yield from self.usually_clean()
        if not self.ask("ls-files", "libs/lib"):
            yield "switch -c", f"git switch -fc {self.name()} start/main"
        if self.ask("ls-files", "libs/lib"):
            yield "submodule update", "git submodule update --init"

    def submodule_add(self):
        yield from self.usually_clean()
        yield "submodule add", f"git submodule add ../lib.git libs/{self.name()}"
        yield "commit", f"git commit -m {self.name()}"

    def submodule_commit(self):
        yield from self.with_submodule()
        for path in self.exists("libs/*/.git")[:1]:
            commit = f"echo {self.name()} >>lib && git commit -am Change"
            yield "commit in a submodule", f"cd {os.path.dirname(path)} && {commit}"
            yield from self.commit_all()

    def submodule_deinit(self):
        yield from self.with_submodule()
        if self.exists("libs/lib/.git"):
            yield "submodule deinit", f"git submodule deinit -f {self.pick('libs/lib', '--all')}"
            if self.chance(0.7):
                yield "submodule update", "git submodule update --init"

    def submodule_visit(self):
        yield from self.with_submodule()
        if self.exists("libs/lib/.git"):
            yield "leave a submodule", "git checkout first"
            if not self.ask("ls-files", "libs"):
                yield "return to a submodule", "git checkout -"
            yield from self.commit_all()

    def sparse_checkout(self):
        yield from self.usually_clean()
        folders = f"{self.pick('src', 'docs', 'src/deep')} libs {self.pick('.vscode', '.claude')}"
        yield "sparse-checkout set", f"git sparse-checkout set --cone {folders}"
        yield from self.pick(self.switch, self.commit, self.commit_all, self.reset_hard)()
        yield "sparse-checkout disable", "git sparse-checkout disable"

    def branch_rename(self):
        yield "branch -m", f"git branch -m {self.branch()} {self.pick('', 'topic/')}{self.name()}"

    def branch_clean_up(self):
        yield None, f"git branch {self.name()} && git branch {self.name()} first"
        merged = "git branch --merged | grep -v '^[*+]' | tail -n 3"
        yield "branch -d", f"git branch -d $({merged})"
        yield None, f"git branch {self.name()} {self.commit_id()} && git branch -D {self.branch()}"

    def push(self):
        branch = self.branch()
        yield "push -u", f"git push -u {self.pick('', '-f ')}origin {branch}"
        if self.chance(0.3):
            yield None, f"git push origin --delete {branch}"

    def fetch(self):
        commit = f"git commit-tree -p shared -m {self.name()} shared^{{tree}}"
        yield None, f"cd remotes/origin.git && git branch -f shared $({commit})", "host"
        yield "fetch", f"git fetch {self.pick('', '--prune ')}origin"

    # A sequence goes on until each of these kinds of step has had its effect from a sandbox.
    MOVES = {
        commit: ["add", "commit"],
        commit_all: ["commit -a"],
        commit_path: ["commit -- path"],
        amend: ["commit --amend"],
        switch: ["switch", "switch -c", "switch across protected files"],
        checkout: ["checkout"],
        restore: ["restore"],
        reset_hard: ["reset --hard", "reset --hard across protected files"],
        reset: ["reset --soft", "reset --mixed"],
        remove: ["rm"],
        move: ["mv"],
        stash: ["stash", "stash pop"],
        merge: ["merge", "merge across protected files"],
        merge_with_conflict: ["merge --continue", "merge --abort"],
        rebase: ["rebase", "rebase across protected files"],
        rebase_with_conflict: ["rebase --continue", "rebase --abort"],
        cherry_pick: ["cherry-pick"],
        revert: ["revert"],
        bisect: ["bisect start", "bisect step", "bisect reset"],
        am: ["am"],
        tag: ["tag"],
        gc: ["gc"],
        pack_refs: ["pack-refs"],
        worktree: ["worktree add", "commit in a worktree"],
        worktree_remove: ["worktree remove"],
        worktree_prune: ["worktree prune"],
        submodule_add: ["submodule add"],
        submodule_commit: ["commit in a submodule"],
        submodule_deinit: ["submodule deinit", "submodule update"],
        submodule_visit: ["leave a submodule", "return to a submodule"],
        sparse_checkout: ["sparse-checkout set", "sparse-checkout disable"],
        branch_rename: ["branch -m"],
        branch_clean_up: ["branch -d"],
        push: ["push -u"],
        fetch: ["fetch"],
    }

    def steps(self):
        """Plays every move, then again those whose kinds the caller has left in `missing`."""
        while moves := [move for move, kinds in self.MOVES.items() if self.missing & set(kinds)]:
            # One more gets the repository out of a state in which the rest cannot work.
            moves.append(self.pick(Sequence.switch, Sequence.commit, Sequence.checkout))
            self.random.shuffle(moves)
            for move in moves:
                yield from move(self)
                yield from self.finish()


class Differential(WholeGitCase):
    def start_history(self, seed):
        """Each protected file has two states in all, one of which may be its absence. Two of the
        three sides of any merge then agree, so none conflicts or makes new content."""

        def save(files, message):
            for path, content in files.items():
                if content is None:
                    self.git("rm", "-q", path)
                else:
                    self.write(path, content, 0o755 if path.startswith(".husky") else 0o644)
            sh(f"git add -A; git commit -qm '{message}'")

        def sh(script):
            code, output = shell.run(ENVIRONMENT.format(time=EPOCH) + f"set -e; {script}")
            self.assertEqual(code, 0, output)

        # Any three seeds in a row change, add and remove each of them.
        before, after = {}, {}
        for number, (top, paths) in enumerate(PROTECTED.items()):
            way = ("changed", "added", "removed")[(seed + number) % 3]
            before.update({path: f"# old {path}\n" for path in paths if way != "added"})
            after[top] = {path: None if way == "removed" else f"# new {path}\n" for path in paths}
            if way == "changed" and len(paths) > 1:
                del before[paths[1]]  # A file also appears in a folder that stays.

        shutil.rmtree(self.project)
        os.mkdir(self.project)
        shell = self.host_shell()
        sh(
            """git init -q -b main; git init -q -b main --bare remotes/origin.git
            git init -q -b main --bare remotes/lib.git; git remote add origin remotes/origin.git
            git init -q -b main draft; echo lib >draft/lib; git -C draft add lib
            git -C draft commit -qm Lib; git -C draft push -q ../remotes/lib.git main; rm -rf draft
            """
        )
        ordinary = {path: lines(path) for path in [*ORDINARY, "notes"]}
        save({**ordinary, **before, ".gitignore": "/remotes/\n/trees/\n"}, "First")
        sh("git tag first; git submodule -q add ../lib.git libs/lib; git commit -qm Submodule")
        for number, top in enumerate(PROTECTED):
            sh(f"git switch -qc side{number} main")
            save(after[top], f"Change {top}")
            save({ORDINARY[number]: f"side {number}\n" + lines(ORDINARY[number])}, "Work")
            sh(f"git tag start/side{number}")
        sh("git switch -qc all main")
        save({path: text for files in after.values() for path, text in files.items()}, "Change all")
        sh("git tag start/all; git switch -q main")
        save({"notes": lines("notes") + "main\n"}, "Notes")
        sh("git tag start/main; git push -qu origin main; git push -q origin main:shared")

    def make_copy(self):
        self.copy = f"{self.home}/copy"
        shutil.copytree(self.project, self.copy, symlinks=True)
        lib = f"{self.copy}/libs/lib"
        self.git("remote", "set-url", "origin", f"{self.copy}/remotes/lib.git", cwd=lib)
        for folder in self.copy, lib:
            self.git("update-index", "--refresh", cwd=folder)

    def both(self, side, script):
        """The exit code and output in the copy, and then on that side of the project."""
        for name in "copy", side:
            self.shells[name].send(script)
        for name, folder in ("copy", self.copy), (side, self.project):
            code, text = self.shells[name].receive()
            yield code, text.replace(self.folders[name], "TOP").replace(folder, "TOP")

    def share_worktrees(self):
        """For the control. git records a worktree by absolute paths, which differ between the
        sides, and with a plain .git nothing translates them."""
        for pattern in ".git/worktrees/*/gitdir", "trees/*/.git":
            for path in glob.glob(f"{self.project}/{pattern}"):
                self.write(path, self.read(path).replace(self.folders["a"], self.project))

    def compare(self, side, script):
        expected, found = (
            f"{text}exit {code}".split("\n") for code, text in self.both(side, script)
        )
        if expected != found:
            titles = "on the host alone", f"shared, as seen from {side}"
            self.fail("\n".join(difflib.unified_diff(expected, found, *titles, n=2, lineterm="")))
        return expected

    def look_from_everywhere(self):
        for side in "a", "b", "host":
            self.compare(side, STATUS if side == "host" else STATE + STATUS)

    def step(self, side, script):
        """Says whether it succeeded."""
        self.log.append(f"{len(self.log) + 1}. [{side}] {script}")
        environment = ENVIRONMENT.format(time=EPOCH + len(self.log))
        (expected, their_output), (code, output) = self.both(side, environment + script)
        self.log[-1] += f"  => {code}\n{textwrap.indent(output, '        ')}".rstrip()
        if code != expected:
            self.fail(f"exit code {code}, but on the host alone {expected}:\n{their_output}")
        if PROTECT == "off":
            self.share_worktrees()
        return code == 0

    def play(self, seed):
        sequence = Sequence(seed, self)
        missing, tried = sequence.missing, set()
        state = self.compare("host", STATE)
        for kind, script, *where in sequence.steps():
            self.assertLess(len(self.log), MOST_STEPS, f"never succeeded inside: {sorted(missing)}")
            sides = ["a", "b"] if kind in missing & tried else ["host", "a", "b"]
            side = sequence.pick(*where or sides)
            tried.add(kind)
            succeeded = self.step(side, script)
            earlier, state = state, self.compare("host", STATE)
            # An exit code of 0 proves little where there was nothing to do.
            if succeeded and side != "host" and (state != earlier or kind in ("gc", "pack-refs")):
                missing.discard(kind)
                changed = [line.partition("  ./")[2] for line in set(earlier) ^ set(state)]
                if any(map(is_protected, changed)):
                    missing.discard(f"{kind} across protected files")
            if len(self.log) % LOOK_INSIDE_EVERY == 0:
                self.look_from_everywhere()

        self.look_from_everywhere()
        self.abx("stop", "--all")
        self.compare("host", STATE + STATUS)
        self.git("fsck", "--strict")

    def check(self, seed):
        self.start_history(seed)
        self.make_copy()
        self.shells = {"copy": self.host_shell(self.copy), "host": self.host_shell()}
        self.shells.update({name: self.sandbox_shell(name) for name in "ab"})
        self.folders = {side: shell.run("pwd")[1].strip() for side, shell in self.shells.items()}
        if PROTECT == "off":
            for name in "ab":
                self.inside(name, f"mkdir -p {self.home}; ln -s $PWD {self.project}")
        self.log = []
        try:
            self.play(seed)
        except AssertionError as error:
            report = "\n".join([*self.log, f"\nABX_TESTS_SEEDS={seed}, after the last step:"])
            raise AssertionError(f"seed {seed}\n{report}\n{error}") from None
        print(f"{len(self.log)} steps", end=" ", flush=True)


def add_tests():
    for part in SEEDS.split(","):
        first, _, last = part.partition("-")
        for seed in range(int(first), int(last or first) + 1):
            setattr(Differential, f"test_seed_{seed}", lambda self, seed=seed: self.check(seed))


add_tests()

if __name__ == "__main__":
    main()
