/* The terminal device: its descriptors, raw mode, and putting it back however the process ends. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* A process has one, because signal handlers have to find it. */
struct tty {
    int in, out;
};

/* Opens the terminal of standard input and output. Gives NULL, or a static sentence. */
const char *tty_open(struct tty *tty);
void tty_close(void);
/* Undoes what libuv does to a descriptor that it is asked to watch. */
void tty_unshare_flags(void);

/* Neither blocks. They give 0 when they would, and -1 when the terminal is gone. */
ssize_t tty_read(char *bytes, size_t size);
ssize_t tty_write(const char *bytes, size_t len);
/* Writes all of it, if need be by discarding what the terminal has not taken. The wait is short. */
void tty_write_last(const char *bytes, size_t len);
void tty_size(int *cols, int *rows);
bool tty_in_background(void);

/* Raw mode. Until tty_leave, a crash or exit writes `farewell` and leaves it. */
void tty_enter(const char *farewell);
void tty_leave(void);
