"""bench.py KERNEL: what each engine adds to an exec that it allows.

Emulated time means nothing, so the guest's clock is made to count instructions, one a nanosecond.
"""

import statistics
import sys

import guest
from harness import leave_network

EXECS, RUNS = 200, 3
MANY = ["git:push", *(f"program{i}:word" for i in range(63))]


def measure(name, program):
    script = f"for run in $(seq {RUNS}); do ./probe --repeat {EXECS} {program} status; done"
    lines = guest.GuestCase.inside(name, script).splitlines()
    assert [line.split()[0] for line in lines] == [str(EXECS)] * RUNS, lines
    return statistics.median(float(line.split()[2]) for line in lines)


def main():
    case = guest.GuestCase
    case.setUpClass()
    case.sandbox("bpf")
    base = measure("bpf", "git")

    def report(label, name, program="git"):
        cost = measure(name, program)
        print(f"{label:44} {cost:7.1f} {100 * (cost / base - 1):+6.1f}%", flush=True)

    print(f"Linux {case.sh('uname -r').strip()}: thousands of instructions to fork, exec and wait")
    report("no rules", "bpf")
    case.sandbox("plain")
    case.sandbox("seccomp", "--block-engine", "seccomp", "-b", "curl:")
    for engine in ("seccomp", "bpf"):
        case.abx("rules", engine, "--add", "curl:")
        report(f"{engine}, a rule for another program", engine)
        case.abx("rules", engine, "--lift", "curl:", "--add", "git:push")
        report(f"{engine}, a rule for this program", engine)
        case.abx("rules", engine, *(f"--add={rule}" for rule in MANY))
        report(f"{engine}, 64 rules", engine)
    report("no rules, beside a sandbox that uses bpf", "plain")


if __name__ == "__main__":
    leave_network()
    with guest.started(sys.argv[1], "-smp", "1", "-icount", "0") as guest.GuestCase.guest:
        main()
