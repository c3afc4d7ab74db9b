PKG_CHECK_MODULES([EGRESS], [libssl >= 3.0 libseccomp >= 2.4])
AC_CHECK_LIB([wslay], [wslay_frame_recv], [EGRESS_LIBS="$EGRESS_LIBS -lwslay"],
    [AC_MSG_ERROR([the proxy needs wslay (libwslay-dev on Debian, wslay-devel on Fedora)])])

dnl Debian 12 and Ubuntu have no llhttp library, but node-llhttp installs its sources.
AC_ARG_VAR([LLHTTP_SOURCE], [the folder of llhttp.c, used where there is no llhttp library])
PKG_CHECK_MODULES([LLHTTP], [libllhttp >= 6], [LLHTTP_SOURCE=], [
    : ${LLHTTP_SOURCE:=/usr/share/llhttp}
    AS_IF([test ! -f "$LLHTTP_SOURCE/llhttp.c"],
        [AC_MSG_ERROR([the proxy needs llhttp (libllhttp-dev or node-llhttp on Debian, llhttp-devel on Fedora)])])
    LLHTTP_CFLAGS="-isystem $LLHTTP_SOURCE -isystem $LLHTTP_SOURCE/../include/llhttp -isystem $LLHTTP_SOURCE/../include"
    LLHTTP_LIBS=])
AM_CONDITIONAL([BUILD_LLHTTP], [test -n "$LLHTTP_SOURCE"])
