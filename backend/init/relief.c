#include "backend/init/relief.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 500
};

/* With poll we would wake beside the server for every key. One signal can start a whole watch. */
static void enter(struct relief *relief, enum relief_stage stage)
{
    relief->stage = stage;
    relief->looks = ring_looks(&relief->ring);
    relief->told = false;
    ioctl(relief->pty, FIOASYNC, &(int){stage == RELIEF_RESTING});
    if (stage == RELIEF_RESTING)
        fcntl(relief->pty, F_SETOWN, getpid());
}

static bool has_output(const struct relief *relief)
{
    return poll(&(struct pollfd){.fd = relief->pty, .events = POLLIN}, 1, 0) > 0;
}

static void watch(struct relief *relief, int64_t due_ms)
{
    enter(relief, RELIEF_WATCHING);
    relief->due_ms = due_ms;
    relief->waited = has_output(relief);
}

/* Output that is already there raises no signal, and a watch that is due at once finds it. */
static void rest(struct relief *relief)
{
    enter(relief, RELIEF_RESTING);
    if (!has_output(relief))
        return;
    watch(relief, 0);
    relief->waited = false;
}

void relief_start(struct relief *relief, int pty, int ring)
{
    relief->pty = pty;
    if (ring_map(&relief->ring, ring, RING_INIT))
        rest(relief);
}

void relief_free(struct relief *relief)
{
    ring_unmap(&relief->ring);
    relief->stage = RELIEF_NONE;
}

void relief_server_came(struct relief *relief)
{
    if (relief->stage == RELIEF_NONE)
        return;
    ring_recover(&relief->ring, true);
    rest(relief);
}

void relief_server_went(struct relief *relief)
{
    if (relief->stage == RELIEF_NONE)
        return;
    ring_recover(&relief->ring, true);
    enter(relief, RELIEF_ALONE);
}

int relief_fd(const struct relief *relief)
{
    return relief->stage >= RELIEF_HELPING ? relief->pty : -1;
}

/* While the server has not looked since it was told, it will still see this read. */
bool relief_read(struct relief *relief)
{
    if (relief_fd(relief) < 0)
        return false;
    ssize_t n = ring_fill(&relief->ring, relief->pty);
    bool failed = n == 0 || (n < 0 && errno != EAGAIN && errno != EBUSY);
    bool helping = relief->stage == RELIEF_HELPING, first = !relief->told;
    bool back = ring_looks(&relief->ring) != relief->looks || (n < 0 && errno == EBUSY);
    relief->told = true;
    if (failed)
        relief_free(relief);
    else if (helping && back)
        rest(relief);
    return helping && (first || back);
}

void relief_stirred(struct relief *relief, int64_t now_ms)
{
    if (relief->stage == RELIEF_RESTING)
        watch(relief, now_ms + PATIENCE_MS);
}

int relief_tick(struct relief *relief, int64_t now_ms, bool *tell)
{
    if (relief->stage == RELIEF_WATCHING && now_ms >= relief->due_ms) {
        bool stands = relief->waited && ring_looks(&relief->ring) == relief->looks;
        if (!has_output(relief)) {
            rest(relief);
        } else if (stands && ring_recover(&relief->ring, false)) {
            enter(relief, RELIEF_HELPING);
            *tell = relief_read(relief);
        } else {
            watch(relief, now_ms + PATIENCE_MS);
        }
    }
    if (relief->stage != RELIEF_WATCHING)
        return -1;
    return relief->due_ms > now_ms ? (int)(relief->due_ms - now_ms) : 0;
}
