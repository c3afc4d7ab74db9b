libvt_a_SOURCES += vt/input/encode.h vt/input/event.h
