EXTRA_DIST += tests/vm/bench.py tests/vm/build.sh tests/vm/guest.py tests/vm/run.py \
	tests/vm/test_engine.py tests/vm/test_git.py tests/vm/test_guard.py tests/vm/test_login.py \
	tests/vm/test_machine.py

EXTRA_PROGRAMS += tests/vm/request
tests_vm_request_LDADD = $(BACKEND_LINK)

# The machine is built there on first use, which takes root and Debian's packages.
VM_FOLDER = /var/tmp/abx-tui-vm
VM_KERNELS = 6.1 6.12
# Names of modules, classes or tests, as in test_engine.Table; none for all.
VM_TESTS =
VM_RUN = $(AM_TESTS_ENVIRONMENT) ABX_VM_FOLDER='$(VM_FOLDER)' \
	ABX_TESTS_PATIENCE=$${ABX_TESTS_PATIENCE:-180} python3 -B

.PHONY: vm check-vm bench-vm
vm: all
	@$(MAKE) $(AM_MAKEFLAGS) tests/rules/probe tests/vm/request
	@$(srcdir)/tests/vm/build.sh '$(VM_FOLDER)'

check-vm: vm
	@for kernel in $(VM_KERNELS); do \
		$(VM_RUN) $(srcdir)/tests/vm/run.py $$kernel $(VM_TESTS) || exit; done

bench-vm: vm
	@for kernel in $(VM_KERNELS); do $(VM_RUN) $(srcdir)/tests/vm/bench.py $$kernel || exit; done
