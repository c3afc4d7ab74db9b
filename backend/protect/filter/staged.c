#include "backend/protect/filter/staged.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/base/nofollow.h"
#include "backend/protect/filter/content.h"

bool staged_is_allowed(const struct target *target)
{
    return target->access.kind == ACCESS_OBJECT && target->view->kind == VIEW_GIT &&
           target->access.git_len > strlen(target->view->path);
}

char *staged_path(const struct fs *fs, const char *path)
{
    uint64_t hash = hash_add(HASH_START, fs->session_layer, strlen(fs->session_layer));
    return xasprintf("%.*s" NOFOLLOW_OWN "%016" PRIx64, (int)(path_base(path) - path), path,
                     hash_add(hash, path, strlen(path)));
}

bool staged_is_pending(const struct target *target)
{
    return target->access.kind == ACCESS_OBJECT && target->node && target->node->own &&
           target->node->named;
}

static int give_name(struct fs *fs, struct node *node, const char *path)
{
    AUTO_FREE char *staged = staged_path(fs, path);
    /* Through another node for its folder, it may have been made anew since the check. */
    if (nofollow_identity(staged) != node->identity)
        return ESTALE;
    if (!nofollow_rename(staged, path, false) && !(errno == EEXIST && nofollow_unlink(staged, 0)))
        return errno;
    node->own = node->copy = false;
    return 0;
}

/* A pack and its index come in either order. */
static int finish_pack_index(struct fs *fs, const struct target *target)
{
    int stem = (int)(strrchr(target->path, '.') - target->path);
    AUTO_FREE char *pack = xasprintf("%.*s.pack", stem, target->path);
    AUTO_FREE char *index = xasprintf("%.*s.idx", stem, target->path),
                   *staged = staged_path(fs, index);
    struct node *node = node_by_name(fs->nodes, target->parent, path_base(index));
    if (!node || !node->own || !nofollow_type(pack))
        return 0;
    node->frozen = true;
    int error = fs->ask(fs, &(struct message){MESSAGE_PACK_INDEX, .path = staged, .other = index});
    return error ? error : give_name(fs, node, index);
}

int staged_finish(struct fs *fs, const struct target *target)
{
    enum access_form form = target->access.form;
    if (staged_is_pending(target) && form != FORM_PACK_INDEX) {
        target->node->frozen = true;
        int fd = target_fd(fs, target, O_RDONLY);
        const char *fault = fd < 0 ? "it cannot be read" : content_check(fs, target, fd);
        int error =
            fault ? target_refuse(fs, target, fault) : give_name(fs, target->node, target->path);
        if (error)
            return error;
    }
    return form == FORM_PACK || form == FORM_PACK_INDEX ? finish_pack_index(fs, target) : 0;
}
