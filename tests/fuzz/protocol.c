/*
 * A server with one session. The input is a script that plays a client and a hostile abx-init
 * against it, and feeds the decoders of the other ends.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/base/sock.h"
#include "backend/proto/init.h"
#include "backend/proto/proto.h"
#include "backend/proto/screen.h"
#include "backend/proto/wire.h"
#include "tests/fuzz/protocol.h"
#include "tests/fuzz/rig.h"
#include "tui/cockpit/roster.h"
#include "tui/cockpit/tree.h"

struct rig {
    struct server server;
    struct rig_session ends;
    int client;
    struct buf heard;
    struct screen screen;
};

static void open_client(struct rig *rig)
{
    static const char *const opening[] = {
        "{\"op\":\"hello\",\"protocol\":1}", "{\"op\":\"watch\"}",
        "{\"op\":\"view\",\"panes\":[{\"session\":1,\"cols\":20,\"rows\":5}]}"};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
        abort();
    client_accept(&rig->server, ends[0]);
    rig->client = ends[1];
    for (size_t i = 0; i < COUNT(opening); i++)
        rig_put(rig->client, PROTO_JSON, opening[i], strlen(opening[i]), NULL, 0);
}

/* Whatever it was told, the server itself says only what is well formed. */
static void listen_to_server(struct rig *rig)
{
    rig_drain(rig->client, &rig->heard);
    struct reader in = reader_of(rig->heard.data, rig->heard.len), payload;
    enum wire_status status;
    for (uint8_t type; (status = wire_read(&in, PROTO_FRAME_MAX, &type, &payload)) == WIRE_FRAME;) {
        if (type == PROTO_SCREEN && reader_u32(&payload) == 1) {
            if (!screen_apply(&rig->screen, &payload))
                abort();
        } else if (type == PROTO_JSON) {
            AUTO_JS json_object *message = js_parse(payload.at, payload.left);
            assert(js_get(message, "event") || js_get(message, "reply"));
        }
    }
    assert(status == WIRE_MORE);
    buf_drop(&rig->heard, rig->heard.len - in.left);
}

static void decode_as_other_ends(const void *bytes, size_t len)
{
    struct reader in = reader_of(bytes, len);
    CLEANUP(init_spawn_free) struct init_spawn spawn;
    init_spawn_read(&in, &spawn);

    CLEANUP(screen_free) struct screen screen = {0};
    in = reader_of(bytes, len);
    screen_apply(&screen, &in);
    assert(screen.rows == 0 || (screen.cursor.x < screen.cols && screen.cursor.y < screen.rows));

    AUTO_JS json_object *json = js_parse(bytes, len);
    CLEANUP(roster_free) struct roster roster = {0};
    struct tree *tree = tree_from_json(json);
    struct places places;
    roster_load(&roster, json, "/home");
    tree_place(tree, (struct rect){0, 0, 80, 24}, &places);
    assert(places.count == tree_count(tree));
    tree_free(tree);
}

static void play(struct rig *rig, enum fuzz_move move, uint8_t detail, const char *bytes,
                 size_t len)
{
    const int all[] = {rig->ends.master, rig->ends.ring, rig->ends.slave, rig->ends.init};
    const int odd[] = {all[detail & 3], all[detail >> 2 & 3], all[detail >> 4 & 3]};
    AUTO_BUF struct buf input = {0};
    switch (move) {
    case FUZZ_CLIENT_BYTES:
    case FUZZ_INIT_BYTES:
        sock_send(move == FUZZ_INIT_BYTES ? rig->ends.init : rig->client, bytes, len, NULL, 0);
        break;
    case FUZZ_CLIENT_JSON:
        rig_put(rig->client, PROTO_JSON, bytes, len, NULL, 0);
        break;
    case FUZZ_CLIENT_INPUT:
        buf_u32(&input, 1);
        buf_add(&input, bytes, len);
        rig_put(rig->client, PROTO_READY + detail % 8, input.data, input.len, NULL, 0);
        break;
    case FUZZ_INIT_REPORT:
        rig_put(rig->ends.init, INIT_STARTED + detail % (INIT_ASK_GONE - INIT_STARTED + 1), bytes,
                len, NULL, 0);
        break;
    case FUZZ_INIT_START:
        rig_put(rig->ends.init, INIT_STARTED, bytes, len, detail & 1 ? odd : all,
                detail & 1 ? detail >> 6 : 2);
        break;
    case FUZZ_OUTPUT:
        (void)!write(rig->ends.slave, bytes, len);
        break;
    case FUZZ_RING:
        (void)!pwrite(rig->ends.ring, bytes, len, detail);
        break;
    default:
        decode_as_other_ends(bytes, len);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char spec[] =
        "{\"name\":\"a\",\"agent\":\"run\",\"dir\":\"/\",\"sandbox\":\"off\","
        "\"command\":[\"x\"],\"size\":\"20x5\",\"history\":\"20\"}";
    uv_loop_t *loop = uv_default_loop();
    struct rig rig = {0};
    server_init(&rig.server, loop, rig_paths());
    rig_open(&rig.server, 1, spec, &rig.ends);
    open_client(&rig);
    for (struct reader script = reader_of(data, size); script.left >= 3;) {
        uint8_t move = reader_u8(&script) % FUZZ_MOVES, detail = reader_u8(&script);
        size_t len = reader_u8(&script);
        len = zmin(len, script.left);
        play(&rig, move, detail, reader_bytes(&script, len), len);
        for (int turn = 0; turn < 2; turn++)
            uv_run(loop, UV_RUN_NOWAIT);
        listen_to_server(&rig);
    }
    rig_finish(&rig.server);
    rig_close(&rig.ends);
    close(rig.client);
    buf_free(&rig.heard);
    screen_free(&rig.screen);
    return 0;
}
