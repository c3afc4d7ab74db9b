# The browser client.
libtui_a_SOURCES += tui/cli/web.c
