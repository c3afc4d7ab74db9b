PKG_CHECK_MODULES([INSPECT], [zlib libzstd >= 1.4 libbrotlidec])
