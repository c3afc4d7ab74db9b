#include "backend/server/chain.h"

#include <endian.h>
#include <string.h>

enum {
    LINKS_MAX = 256,
    SLACK = 64 << 10,
    ROW_BYTES = 2 << 10,
    HISTORY_BYTES_MAX = 256 << 20,
    SCREENS_BYTES = 64 << 20
};

void chain_clear(struct chain *chain)
{
    buf_free(&chain->mark);
    *chain = (struct chain){0};
}

bool chain_extend(struct chain *chain, struct vt *vt, struct buf *out)
{
    size_t start = out->len, whole = vt_save_size(vt);
    if (chain->links == LINKS_MAX || chain->len > whole + whole / 2 + SLACK)
        chain_clear(chain);
    buf_u32(out, 0);
    vt_save_update(vt, &chain->mark, out);
    uint32_t len = htole32(out->len - start - sizeof len);
    memcpy(out->data + start, &len, sizeof len);
    chain->len += out->len - start;
    return chain->links++ == 0;
}

struct vt *chain_read(struct reader *in)
{
    struct vt *vt = vt_new(1, 1, 0);
    size_t links = 0;
    for (struct reader next = *in; links < LINKS_MAX; links++, *in = next) {
        size_t len = reader_u32(&next);
        const void *link = reader_bytes(&next, len);
        if (next.bad || !vt_restore_update(&vt, link, len))
            break;
    }
    if (links > 0)
        return vt;
    vt_free(vt);
    return NULL;
}

size_t chain_max(int history)
{
    return 3 * zmin((size_t)history * ROW_BYTES, HISTORY_BYTES_MAX) + SCREENS_BYTES;
}
