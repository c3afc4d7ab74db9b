PKG_CHECK_MODULES([PROTECT], [fuse3 >= 3.10 libseccomp >= 2.4 zlib])
