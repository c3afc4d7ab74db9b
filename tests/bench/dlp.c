/* Inspects the named files as one request to a model. Prints the speed, and what was found. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "backend/base/file.h"
#include "backend/base/js.h"
#include "backend/egress/inspect/dlp.h"
#include "backend/egress/inspect/redact.h"

enum {
    ROUNDS = 9
};

static double processor_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void measure(const struct dlp_body *body, bool personal)
{
    struct dlp *dlp = dlp_new(personal);
    struct dlp_result result;
    dlp_add_secret(dlp, "KEY", "a-made-up-key-of-the-usual-length-0123456789");
    double start = processor_seconds();
    for (int i = 0; i < ROUNDS; i++) {
        dlp_inspect(dlp, body, &result);
        dlp_result_free(&result);
    }
    printf("%-18s %5.0f MB/s, %u found %s\n", personal ? "and personal data:" : "secrets:",
           (double)body->len * ROUNDS / 1e6 / (processor_seconds() - start), result.count,
           result.detail);
    dlp_free(dlp);
}

int main(int argc, char **argv)
{
    AUTO_JS json_object *messages = json_object_new_array();
    for (int i = 1; i < argc; i++) {
        AUTO_BUF struct buf text = {0};
        struct err err;
        if (file_read(argv[i], DLP_BODY_MAX, &text, &err) && redact_is_text(text.data, text.len))
            json_object_array_add(messages, js_new("content", buf_str(&text)));
    }
    const char *text = js_text(messages, false);
    struct dlp_body body = {.bytes = text, .len = strlen(text)};
    printf("%zu files, %.1f MB of JSON\n", js_len(messages), (double)body.len / 1e6);
    measure(&body, false);
    measure(&body, true);
    return 0;
}
