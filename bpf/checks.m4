dnl The BPF engine is optional. Without it, block rules are enforced by seccomp alone.
AC_ARG_ENABLE([bpf], [AS_HELP_STRING([--disable-bpf], [leave out abx-guard and the BPF engine])])
AC_ARG_VAR([CLANG], [the compiler for the BPF program])
AC_CHECK_PROGS([CLANG], [clang])
PKG_CHECK_MODULES([LIBBPF], [libbpf >= 1.0], [], [bpf_missing="libbpf 1.0 or later was not found"])
dnl For the BPF target, clang does not look where Debian keeps asm/types.h.
LSM_CFLAGS="-idirafter /usr/include/$($CC -print-multiarch 2>/dev/null)"
AS_CASE([$($CC -dumpmachine)],
    [x86_64-*], [],
    [aarch64-*], [LSM_CFLAGS="$LSM_CFLAGS -DLSM_ARM64"],
    [bpf_missing="it needs an x86-64 or arm64 machine"])
AC_SUBST([LSM_CFLAGS])
AS_IF([test -z "$CLANG" || ! "$CLANG" -target bpf -c -x c /dev/null -o /dev/null 2>/dev/null],
    [bpf_missing="no clang that can compile BPF was found"])
AS_IF([test "$enable_bpf" = no], [bpf_missing="it was configured with --disable-bpf"])
AM_CONDITIONAL([WITH_BPF], [test -z "$bpf_missing"])
AS_IF([test -n "$bpf_missing"], [
    AS_IF([test "$enable_bpf" = yes], [AC_MSG_ERROR([cannot build abx-guard: $bpf_missing])])
    AC_MSG_WARN([abx-guard is left out, so block rules will use seccomp: $bpf_missing])
    AC_DEFINE_UNQUOTED([ABX_BPF_MISSING], ["$bpf_missing"], [Why abx-guard is left out])])
