/*
 * A whole server in this process, with one session. The input is a script that plays a client and
 * a hostile abx-init against it, and feeds the decoders of the other ends. No program can start.
 */
#include <assert.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/ring.h"
#include "backend/base/sock.h"
#include "backend/proto/init.h"
#include "backend/proto/proto.h"
#include "backend/proto/screen.h"
#include "backend/proto/wire.h"
#include "backend/server/client.h"
#include "backend/server/life.h"
#include "tests/fuzz/protocol.h"
#include "tui/cockpit/roster.h"
#include "tui/cockpit/tree.h"

struct rig {
    struct server server;
    int client, init, master, slave, ring;
    struct buf heard;
    struct screen screen;
};

static struct paths paths;
static char folder[] = "/tmp/abx-fuzz-XXXXXX";

static void remove_folder(void)
{
    file_remove_tree(folder);
}

static void prepare_once(void)
{
    static char absent[] = "/nonexistent/abx";
    if (paths.state)
        return;
    if (!mkdtemp(folder) || atexit(remove_folder) != 0)
        abort();
    signal(SIGPIPE, SIG_IGN);
    setenv("PATH", absent, 1);
    paths = (struct paths){.home = absent,
                           .config = folder,
                           .state = folder,
                           .run = folder,
                           .socket = absent,
                           .self = absent,
                           .init = absent,
                           .egress = absent,
                           .data = absent,
                           .id = "0"};
}

static void put(int fd, uint8_t type, const void *bytes, size_t len, const int *fds, size_t count)
{
    AUTO_BUF struct buf frame = {0};
    wire_write(&frame, type, bytes, len);
    sock_send(fd, frame.data, frame.len, fds, count);
}

static void open_session(struct rig *rig)
{
    static const char text[] =
        "{\"name\":\"a\",\"agent\":\"run\",\"dir\":\"/\",\"sandbox\":\"off\","
        "\"command\":[\"x\"],\"size\":\"20x5\",\"history\":\"20\"}";
    struct err err;
    struct spec spec;
    AUTO_JS json_object *json = js_parse(text, strlen(text));
    struct session *session =
        spec_from_json(json, &spec, &err) ? session_new(&rig->server, 1, &spec, &err) : NULL;
    assert(session);
    AUTO_FREE char *own = session_path(session, ""), *path = session_path(session, "init.sock");
    AUTO_CLOSE int listener = file_make_dirs(own, &err) ? sock_listen(path) : -1;
    life_adopt(session);
    rig->init = accept(listener, NULL, NULL);
    rig->ring = ring_create();
    if (rig->init < 0 || openpty(&rig->master, &rig->slave, NULL, NULL, NULL) < 0)
        abort();
    fcntl(rig->slave, F_SETFL, O_NONBLOCK);
}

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
        put(rig->client, PROTO_JSON, opening[i], strlen(opening[i]), NULL, 0);
}

/* Whatever it was told, the server itself says only what is well formed. */
static void listen_to_server(struct rig *rig)
{
    for (ssize_t n; (n = read(rig->client, buf_room(&rig->heard, 65536), 65536)) > 0;)
        rig->heard.len += n;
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
    const int all[] = {rig->master, rig->ring, rig->slave, rig->init};
    const int odd[] = {all[detail & 3], all[detail >> 2 & 3], all[detail >> 4 & 3]};
    AUTO_BUF struct buf input = {0};
    switch (move) {
    case FUZZ_CLIENT_BYTES:
    case FUZZ_INIT_BYTES:
        sock_send(move == FUZZ_INIT_BYTES ? rig->init : rig->client, bytes, len, NULL, 0);
        break;
    case FUZZ_CLIENT_JSON:
        put(rig->client, PROTO_JSON, bytes, len, NULL, 0);
        break;
    case FUZZ_CLIENT_INPUT:
        buf_u32(&input, 1);
        buf_add(&input, bytes, len);
        put(rig->client, PROTO_READY + detail % 8, input.data, input.len, NULL, 0);
        break;
    case FUZZ_INIT_REPORT:
        put(rig->init, INIT_STARTED + detail % (INIT_ASK_GONE - INIT_STARTED + 1), bytes, len, NULL,
            0);
        break;
    case FUZZ_INIT_START:
        put(rig->init, INIT_STARTED, bytes, len, detail & 1 ? odd : all,
            detail & 1 ? detail >> 6 : 2);
        break;
    case FUZZ_OUTPUT:
        (void)!write(rig->slave, bytes, len);
        break;
    case FUZZ_RING:
        (void)!pwrite(rig->ring, bytes, len, detail);
        break;
    default:
        decode_as_other_ends(bytes, len);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uv_loop_t *loop = uv_default_loop();
    struct rig rig = {0};
    prepare_once();
    server_init(&rig.server, loop, &paths);
    open_session(&rig);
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
    server_finish(&rig.server);
    while (uv_run(loop, UV_RUN_DEFAULT))
        continue;
    int fds[] = {rig.client, rig.init, rig.master, rig.slave, rig.ring};
    for (size_t i = 0; i < COUNT(fds); i++)
        close(fds[i]);
    buf_free(&rig.heard);
    screen_free(&rig.screen);
    AUTO_FREE char *sessions = xasprintf("%s/sessions", folder);
    AUTO_FREE char *layout = xasprintf("%s/layout.json", folder);
    file_remove_tree(sessions);
    unlink(layout);
    return 0;
}
