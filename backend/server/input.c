#include "backend/server/input.h"

#include "backend/proto/proto.h"
#include "backend/server/aside.h"
#include "backend/server/life.h"
#include "backend/server/view.h"
#include "vt/input/encode.h"

/* True if it is the user's own doing, and so claims the pane; a passing mouse is not. */
static bool encode(const struct vt *vt, uint8_t type, struct reader *in, struct buf *out)
{
    const struct vt_modes *modes = vt_modes(vt);
    struct vt_key key;
    struct vt_mouse mouse;
    switch (type) {
    case PROTO_KEY:
        vt_key_read(in, &key);
        if (!in->bad)
            vt_encode_key(modes, &key, out);
        return !in->bad && key.action != VT_RELEASE && !vt_key_is_modifier(&key);
    case PROTO_MOUSE:
        vt_mouse_read(in, &mouse);
        mouse.x = imin(mouse.x, vt_cols(vt) - 1);
        mouse.y = imin(mouse.y, vt_rows(vt) - 1);
        if (!in->bad)
            vt_encode_mouse(modes, &mouse, out);
        return !in->bad && mouse.action == VT_PRESS;
    case PROTO_PASTE:
        vt_encode_paste(modes, (const char *)in->at, in->left, out);
        return true;
    case PROTO_TYPE:
        buf_add(out, in->at, in->left);
        return true;
    default:
        return false;
    }
}

void input_serve(struct client *client, uint8_t type, struct reader *payload)
{
    struct session *session = session_by_id(client->server, reader_u32(payload));
    if (!session || (client->shared_only && !session->spec.web))
        return;
    if (type == PROTO_FOCUS) {
        view_focus(client, session, reader_u8(payload));
        return;
    }
    struct err err;
    AUTO_BUF struct buf bytes = {0};
    bool deliberate = encode(pane_vt(session->pane), type, payload, &bytes);
    if (deliberate) {
        view_typed(client, session);
        life_resume(session);
        attention_typed(session);
    }
    if (bytes.len == 0 ||
        (aside_allows(session, "input", &err) && session_input(session, &bytes, &err)) ||
        !deliberate)
        return;
    json_object *event = js_new("event", "refused");
    js_set_str(event, "error", err.text);
    client_tell(client_keeps_up(client) ? client : NULL, session, event);
}
