#include "backend/signing/signer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/text.h"

enum {
    SIGNATURE_MAX = 64 << 10
};

/* In our group, so that it can ask for a passphrase on our terminal, and ends with us. */
static bool run(const struct strv *argv, int input, struct buf *out, struct err *err)
{
    return child_run(
        (struct child_options){
            .argv = argv, .input_fd = input, .timeout_s = SIGNER_TIMEOUT_S, .in_our_group = true},
        out, err);
}

static char *find_ssh_key(json_object *settings, struct err *err)
{
    const char *command = js_str(settings, "key_command", NULL);
    AUTO_STRV struct strv argv = {0};
    AUTO_BUF struct buf out = {0};
    if (js_str(settings, "key", NULL))
        return xstrdup(js_str(settings, "key", NULL));
    if (!command) {
        fail(err, "git on the host has neither user.signingKey nor gpg.ssh.defaultKeyCommand");
        return NULL;
    }
    strv_add_all(&argv, "sh", "-c", command);
    if (!run(&argv, 0, &out, err)) {
        fail_wrap(err, "gpg.ssh.defaultKeyCommand");
        return NULL;
    }
    const char *line = buf_str(&out);
    return xasprintf("%s%.*s", text_starts(line, "key::") ? "" : "key::", (int)strcspn(line, "\n"),
                     line);
}

static bool sign_with_ssh(json_object *settings, const char *file, struct buf *signature,
                          struct err *err)
{
    AUTO_FREE char *key = find_ssh_key(settings, err);
    AUTO_FREE char *key_file = xasprintf("%s.pub", file), *result = xasprintf("%s.sig", file);
    AUTO_STRV struct strv argv = {0};
    if (!key)
        return false;
    const char *literal = text_starts(key, "key::") ? key + strlen("key::") : NULL;
    if (literal && !file_replace(key_file, literal, strlen(literal), 0600, false, err))
        return false;
    strv_add_all(&argv, js_str(settings, "program", ""), "-Y", "sign", "-n", "git", "-f",
                 literal ? key_file : key, file);
    return run(&argv, 0, NULL, err) && file_read(result, SIGNATURE_MAX, signature, err);
}

static bool sign_with_gpg(json_object *settings, const char *file, struct buf *signature,
                          struct err *err)
{
    AUTO_FREE char *committer =
        xasprintf("%s <%s>", js_str(settings, "name", ""), js_str(settings, "email", ""));
    AUTO_CLOSE int input = open(file, O_RDONLY | O_CLOEXEC);
    AUTO_STRV struct strv argv = {0};
    if (input < 0)
        return fail_errno(err, "cannot read %s", file);
    strv_add_all(&argv, js_str(settings, "program", ""), "--status-fd=2", "-bsau",
                 js_str(settings, "key", committer));
    return run(&argv, input, signature, err);
}

bool signer_sign(json_object *settings, const char *scratch, const char *bytes, size_t len,
                 struct buf *signature, struct err *err)
{
    const char *program = js_str(settings, "program", "");
    AUTO_FREE char *folder = xasprintf("%s/sign.XXXXXX", scratch);
    if (!mkdtemp(folder))
        return fail_errno(err, "cannot make %s", folder);
    AUTO_FREE char *file = xasprintf("%s/payload", folder);
    bool ssh = strcmp(js_str(settings, "format", ""), "ssh") == 0;
    bool ok = file_replace(file, bytes, len, 0600, false, err) &&
              (ssh ? sign_with_ssh : sign_with_gpg)(settings, file, signature, err);
    file_remove_tree(folder);
    if (!ok)
        return fail_wrap(err, "%s cannot sign", path_base(program));
    return (text_starts(buf_str(signature), "-----BEGIN ") && signature->len <= SIGNATURE_MAX) ||
           fail(err, "%s made no signature", program);
}

bool signer_sign_commit(json_object *settings, const char *scratch, struct git git,
                        struct oid *commit, struct err *err)
{
    AUTO_BUF struct buf plain = {0}, signature = {0}, whole = {0};
    if (!git_run(git, &plain, err, "cat-file", "commit", commit->hex) ||
        !signer_sign(settings, scratch, plain.data, plain.len, &signature, err))
        return false;
    const char *end = strstr(buf_str(&plain), "\n\n");
    if (!end)
        return fail(err, "the commit %s has no message", commit->hex);
    size_t headers = end + 1 - plain.data;
    buf_add(&whole, plain.data, headers);
    buf_puts(&whole, strlen(commit->hex) == OID_SIZE - 1 ? "gpgsig-sha256" : "gpgsig");
    for (char *rest = text_trim(buf_str(&signature)), *line; (line = strsep(&rest, "\n"));)
        buf_printf(&whole, " %.*s\n", (int)strcspn(line, "\r"), line);
    buf_add(&whole, plain.data + headers, plain.len - headers);
    git.input = &whole;
    return git_oid(git, commit, err, "hash-object", "-t", "commit", "-w", "--stdin");
}
