"""run.py KERNEL [TEST...]: boots the guest, and runs the test_*.py of this folder against it."""

import os
import sys
import unittest

import guest
from harness import leave_network

BOOTS = 3


class Result(unittest.TextTestResult):
    spotless = True

    def stopTestRun(self):
        Result.spotless &= self.wasSuccessful()


def run(names):
    loader = unittest.defaultTestLoader
    folder = os.path.dirname(os.path.abspath(__file__))
    tests = loader.loadTestsFromNames(names) if names else loader.discover(folder)
    result = unittest.TextTestRunner(verbosity=2, resultclass=Result).run(tests)
    failed, skipped = len(result.failures) + len(result.errors), len(result.skipped)
    passed = max(0, result.testsRun - failed - skipped)
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return passed > 0 and not failed


def boot_and_run(kernel, names):
    for _ in range(BOOTS):
        try:
            with guest.started(kernel) as guest.GuestCase.guest:
                return run(names)
        except guest.Panic as panic:
            print(f"\nThe guest's kernel has panicked:\n{str(panic)[-8000:]}", flush=True)
            # With two threads, qemu can run a stale copy of code that the kernel was patching.
            if "Oops: int3" not in str(panic) or not Result.spotless:
                break
            print("That is a fault of the emulator, and no test had failed.", flush=True)
    return False


if __name__ == "__main__":
    leave_network()
    sys.exit(0 if boot_and_run(sys.argv[1], sys.argv[2:]) else 1)
