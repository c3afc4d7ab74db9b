noinst_LIBRARIES += libvt.a
libvt_a_SOURCES = \
	vt/buf.c vt/buf.h \
	vt/mem.c vt/mem.h \
	vt/modes.h \
	vt/row.h \
	vt/style.h \
	vt/term.h
VT_LINK = libvt.a $(VT_LIBS)

include vt/input/local.mk
