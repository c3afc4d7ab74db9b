#include "backend/sandbox/busybox.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/config/spec.h"

enum {
    BUSYBOX_SIZE_MAX = 32 << 20,
    TIMEOUT_S = 120
};

static const char *const folders[] = {"bin", "etc", "home", "usr", "var", "workspace"};
static const char *const links[][2] = {{"sbin", "bin"}, {"usr/bin", "../bin"}};
static const char *const files[][2] = {
    {"etc/passwd", "root:x:0:0:root:" SPEC_HOME ":/bin/sh\n"
                   "agent:x:1000:1000:agent:" SPEC_HOME ":/bin/sh\n"},
    {"etc/group", "root:x:0:\nagent:x:1000:\n"},
};

static bool is_static(const struct buf *program)
{
    ElfW(Ehdr) file;
    ElfW(Phdr) segment;
    if (program->len < sizeof file || memcmp(program->data, ELFMAG, SELFMAG) != 0)
        return false;
    memcpy(&file, program->data, sizeof file);
    for (size_t i = 0; i < file.e_phnum; i++) {
        size_t at = file.e_phoff + i * file.e_phentsize;
        if (at > program->len - sizeof segment)
            return false;
        memcpy(&segment, program->data + at, sizeof segment);
        if (segment.p_type == PT_INTERP)
            return false;
    }
    return true;
}

static char *find_busybox(struct buf *program)
{
    static const char *const names[] = {"busybox",          "busybox.static", "busybox-static",
                                        "/usr/bin/busybox", "/bin/busybox",   "/usr/sbin/busybox"};
    for (size_t i = 0; i < COUNT(names); i++) {
        struct err ignored;
        char *path = *names[i] == '/' ? xstrdup(names[i]) : file_find_program(names[i]);
        program->len = 0;
        if (path && file_read(path, BUSYBOX_SIZE_MAX, program, &ignored) && is_static(program))
            return path;
        free(path);
    }
    return NULL;
}

static bool put_file(const char *root, const char *name, const void *bytes, size_t len, mode_t mode,
                     struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", root, name);
    return file_replace(path, bytes, len, mode, false, err);
}

static bool put_link(const char *root, const char *name, const char *target, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", root, name);
    return symlink(target, path) == 0 || file_exists(path) ||
           fail_errno(err, "cannot write %s", path);
}

static bool fill_root(const char *root, const struct buf *program, char *applets, struct err *err)
{
    for (size_t i = 0; i < COUNT(folders); i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", root, folders[i]);
        if (!file_make_dirs(path, err))
            return false;
        chmod(path, 0755);
    }
    chmod(root, 0755);
    bool ok = put_file(root, "bin/busybox", program->data, program->len, 0755, err);
    for (size_t i = 0; ok && i < COUNT(files); i++)
        ok = put_file(root, files[i][0], files[i][1], strlen(files[i][1]), 0644, err);
    for (size_t i = 0; ok && i < COUNT(links); i++)
        ok = put_link(root, links[i][0], links[i][1], err);
    AUTO_FREE char *bin = xasprintf("%s/bin", root);
    for (const char *name; ok && (name = strsep(&applets, "\n"));)
        ok = !*name || put_link(bin, name, "busybox", err);
    return ok;
}

static bool run(struct strv *argv, struct buf *out, struct err *err)
{
    bool ok = child_run((struct child_options){.argv = argv, .timeout_s = TIMEOUT_S}, out, err);
    strv_free(argv);
    return ok;
}

static bool make_in(const char *work, const struct facts *facts, struct err *err)
{
    AUTO_BUF struct buf program = {0}, applets = {0};
    AUTO_FREE char *busybox = find_busybox(&program);
    AUTO_FREE char *root = xasprintf("%s/root", work);
    AUTO_FREE char *archive = xasprintf("%s/root.tar", work);
    struct strv argv = {0};
    if (!busybox)
        return fail(err, "the default image is made from a static busybox, and there is none; "
                         "install busybox-static (busybox on Fedora and Arch), or pass --image");
    strv_add_all(&argv, busybox, "--list");
    if (!run(&argv, &applets, err) || !fill_root(root, &program, buf_str(&applets), err))
        return false;
    strv_add_all(&argv, "tar", "--owner=0", "--group=0", "--numeric-owner", "-C", root, "-cf",
                 archive, ".");
    if (!run(&argv, NULL, err))
        return false;
    facts_podman(facts, &argv);
    strv_add_all(&argv, "import", "--quiet", "--change", "ENV PATH=/usr/local/bin:/usr/bin:/bin",
                 archive, BUSYBOX_IMAGE);
    return run(&argv, NULL, err);
}

bool busybox_make_image(const struct paths *paths, const struct facts *facts, struct err *err)
{
    AUTO_FREE char *work = xasprintf("%s/busybox", paths->state);
    file_remove_tree(work);
    bool ok = make_in(work, facts, err);
    file_remove_tree(work);
    return ok;
}
