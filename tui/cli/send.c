#include "tui/cli/send.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/proto/wire.h"
#include "backend/remote/console.h"
#include "tui/cli/command.h"
#include "tui/cli/image.h"
#include "vt/input/event.h"

enum {
    PREPARED_MAX = 256 << 20
};

enum {
    AN_IMAGE
}; /* beside the protocol's own types of input */

static bool read_text(const char *word, struct buf *out, struct err *err)
{
    if (strcmp(word, "-") != 0)
        buf_puts(out, word);
    else if (!fd_read_all(STDIN_FILENO, PROTO_PASTE_MAX, out))
        return errno == EFBIG
                   ? fail(err, "the text is longer than the limit of %d MiB", PROTO_PASTE_MAX >> 20)
                   : fail_errno(err, "cannot read standard input");
    return true;
}

bool send_collect(const struct args *args, struct buf *inputs, struct err *err)
{
    bool named = false;
    for (const struct arg *arg = args->items; arg < args->items + args->count; arg++) {
        AUTO_BUF struct buf bytes = {0};
        struct vt_key key;
        if (arg->flag && strcmp(arg->flag->name, "key") == 0) {
            if (!vt_key_parse(arg->value, &key))
                return fail_usage(err,
                                  "\"%s\" is not a key; examples are Enter, C-c, S-Enter, M-x, "
                                  "Up and F5",
                                  arg->value);
            vt_key_write(&key, &bytes);
            wire_write(inputs, PROTO_KEY, bytes.data, bytes.len);
        } else if (arg->flag && strstr(arg->flag->name, "image")) {
            if (!image_read(*arg->value ? arg->value : NULL, &bytes, err))
                return false;
            wire_write(inputs, AN_IMAGE, bytes.data, bytes.len);
        } else if (!arg->flag && named) {
            if (!read_text(arg->value, &bytes, err))
                return false;
            wire_write(inputs, args_get(args, "paste") ? PROTO_PASTE : PROTO_TYPE, bytes.data,
                       bytes.len);
        }
        named |= !arg->flag;
    }
    return inputs->len > 0 ||
           fail_usage(err, "give text, \"-\" for standard input, --key or --image");
}

/* All of it is read and checked before any of it is sent, and on the user's own machine. */
static bool collect(const struct cli *cli, struct buf *inputs, struct err *err)
{
    console_want_input();
    if (!cli->input_prepared)
        return send_collect(&cli->args, inputs, err);
    return fd_read_all(STDIN_FILENO, PREPARED_MAX, inputs) ||
           fail_errno(err, "cannot take what is to be sent (the limit is %d MiB)",
                      PREPARED_MAX >> 20);
}

static void on_event(void *context, const char *name, json_object *message)
{
    if (strcmp(name, "refused") == 0)
        link_check(message, context);
}

static bool run_send(struct cli *cli, struct err *err)
{
    static const struct link_events events = {.event = on_event};
    AUTO_BUF struct buf inputs = {0};
    AUTO_JS json_object *found =
        collect(cli, &inputs, err) ? cli_ask(cli, js_new("op", "get"), err) : NULL;
    if (!found)
        return false;
    uint32_t id = js_int(js_get(found, "session"), "id", 0);
    struct reader in = reader_of(inputs.data, inputs.len), payload;
    for (uint8_t type; wire_read(&in, PROTO_FRAME_MAX, &type, &payload) == WIRE_FRAME;) {
        const struct buf bytes = {(char *)payload.at, payload.left, 0};
        AUTO_FREE char *path = type == AN_IMAGE ? image_deliver(cli, id, &bytes, err) : NULL;
        if (path)
            link_input(cli->link, PROTO_PASTE, id, path, strlen(path));
        else if (type == AN_IMAGE)
            return fail_wrap(err, "cannot put the image in the session");
        else
            link_input(cli->link, type, id, bytes.data, bytes.len);
    }

    /* Any refusal comes before the answer to a later request. */
    struct err refusal = {0};
    link_listen(cli->link, &events, &refusal);
    AUTO_JS json_object *answer = link_call(cli->link, js_new("op", "status"), err);
    link_listen(cli->link, NULL, NULL);
    return answer && (!*refusal.text || fail(err, "%s", refusal.text));
}

const struct command command_send = {
    .name = "send",
    .usage = "NAME [--paste] [TEXT | -] [--key KEY]... [--image FILE | -]",
    .summary = "Type text and keys into a session",
    .details = "They are sent in the order given. \"-\" reads the text from standard input, and\n"
               "\"--\" goes before text that starts with a dash.",
    .min_words = 1,
    .max_words = 2,
    .words = WORDS_SESSIONS,
    .flags =
        (const struct flag[]){
            {"paste", .help = "send the text as one paste"},
            {"image", .placeholder = "FILE",
             .help = "put a PNG, JPEG, GIF or WebP in its /tmp, and paste the path"},
            {"clipboard-image", .help = "the same, from the desktop's clipboard"},
            {"key", .placeholder = "KEY",
             .help = "a key such as Enter, C-c, S-Enter, M-x, Up or F5"},
            {0}},
    .run = run_send};
