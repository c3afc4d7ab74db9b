AC_INIT([abx-tui], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([vt/term.h])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
: ${ARFLAGS=cr}
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([VT], [vterm >= 0.1.4 libutf8proc >= 2.5 liblz4])
AC_DEFINE_UNQUOTED([ABX_VTERM_VERSION], ["$($PKG_CONFIG --modversion vterm)"], [libvterm, as built])
PKG_CHECK_MODULES([BACKEND], [libuv >= 1.40 json-c >= 0.15 yaml-0.1 libpcre2-8 libcrypto])
PKG_CHECK_MODULES([CURSES], [menuw panelw ncursesw])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [],
    [AC_MSG_WARN([cmocka is missing: "make check" will not build])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

dnl Apart from CFLAGS, because the static abx-init cannot be built with sanitizers.
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
    [SANITIZE_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZE_CFLAGS])

AC_MSG_CHECKING([whether programs can be linked statically])
saved_LDFLAGS=$LDFLAGS
LDFLAGS="$LDFLAGS -static"
AC_LINK_IFELSE([AC_LANG_PROGRAM([], [])], [AC_MSG_RESULT([yes])],
    [AC_MSG_ERROR([abx-init needs a static C library (glibc-static on Fedora)])])
LDFLAGS=$saved_LDFLAGS

m4_include([bpf/checks.m4])
m4_include([backend/protect/checks.m4])
m4_include([backend/egress/checks.m4])
m4_include([backend/egress/inspect/checks.m4])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
