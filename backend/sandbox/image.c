#include "backend/sandbox/image.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/base/text.h"
#include "backend/sandbox/busybox.h"

static bool exists(const struct facts *facts, const char *image)
{
    struct err ignored;
    AUTO_STRV struct strv argv = {0};
    facts_podman(facts, &argv);
    strv_add_all(&argv, "image", "exists", image);
    return child_run((struct child_options){.argv = &argv, .timeout_s = 60}, NULL, &ignored);
}

static bool pull(const struct facts *facts, const char *image, struct err *err)
{
    if (text_starts(image, "localhost/"))
        return fail(err, "%s: image not known; \"podman images\" lists those that are here", image);
    AUTO_STRV struct strv argv = {0};
    facts_podman(facts, &argv);
    strv_add_all(&argv, "pull", image);
    return child_run((struct child_options){.argv = &argv, .output = child_show}, NULL, err) ||
           fail_wrap(err, "cannot pull %s", image);
}

bool image_provide(const struct paths *paths, const struct facts *facts, const char *image,
                   struct err *err)
{
    /* Launches that race for one image make it once. */
    AUTO_FREE char *lock_path = xasprintf("%s/image-%016" PRIx64 ".lock", paths->run,
                                          hash_add(HASH_START, image, strlen(image)));
    AUTO_CLOSE int lock = file_lock(lock_path, err);
    if (lock < 0)
        return false;
    if (exists(facts, image))
        return true;
    if (strcmp(image, BUSYBOX_IMAGE) != 0)
        return pull(facts, image, err);
    puts("Making an image from this machine's busybox");
    fflush(stdout);
    return busybox_make_image(paths, facts, err);
}
