LSM_FILES = bpf/rules.bpf.c bpf/match.bpf.h bpf/kernel.h bpf/shared.h
EXTRA_DIST += $(LSM_FILES)
nobase_dist_pkgdata_DATA += bpf/abx-guard.sudoers

if WITH_BPF
# Never with sanitizers, whose runtime takes orders from the environment.
pkglibexec_PROGRAMS += abx-guard
abx_guard_SOURCES = \
	bpf/cgroup.c bpf/cgroup.h \
	bpf/guard.c \
	bpf/program.c bpf/program.h \
	bpf/table.c bpf/table.h \
	backend/base/err.c backend/base/file.c backend/base/sock.c backend/base/strv.c \
	backend/init/denials.c backend/proto/init.c backend/proto/wire.c \
	backend/rules/match.c backend/rules/rule.c vt/buf.c vt/mem.c
abx_guard_CFLAGS = $(BASE_CFLAGS) $(LIBBPF_CFLAGS) -ffunction-sections -fPIE
abx_guard_LDFLAGS = -pie -Wl,--gc-sections -Wl,-z,relro,-z,now
abx_guard_LDADD = $(LIBBPF_LIBS)

# program.c includes it, so that the guard reads no file that could be swapped.
bpf/abx_guard-program.$(OBJEXT): bpf/rules.bpf.o
bpf/rules.bpf.o: $(LSM_FILES)
	$(AM_V_GEN)$(MKDIR_P) bpf && $(CLANG) -target bpf -mcpu=v2 -O2 -g -Wall $(WERROR_CFLAGS) \
		-I$(srcdir) $(LIBBPF_CFLAGS) $(LSM_CFLAGS) -c $(srcdir)/bpf/rules.bpf.c -o $@
CLEANFILES += bpf/rules.bpf.o
endif
