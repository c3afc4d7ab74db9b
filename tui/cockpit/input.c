#include "tui/cockpit/input.h"

#include <string.h>

#include "backend/proto/wire.h"
#include "tui/cockpit/action.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/copy.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/dialog.h"

/* A release goes to the pane only if the press did. */
static bool track_held(struct keyboard *keyboard, const struct vt_key *key)
{
    uint32_t *held = keyboard->held;
    bool was_held = false;
    for (size_t i = 0; i < COUNT(keyboard->held); i++) {
        was_held |= held[i] == key->code;
        held[i] = held[i] == key->code ? 0 : held[i];
    }
    if (key->action == VT_RELEASE)
        return was_held;
    memmove(held + 1, held, sizeof keyboard->held - sizeof *held);
    held[0] = key->code;
    return true;
}

static bool takes_typing(const struct cockpit *cockpit, uint64_t session)
{
    const struct entry *entry = roster_find(&cockpit->roster, session);
    return entry && entry->state != STATE_EXITED &&
           (cockpit->keyboard.synced || session == cockpit->tab->focus);
}

static void type_in_panes(struct cockpit *cockpit, enum proto_type type, const char *bytes,
                          size_t len)
{
    if (cockpit->opening_on && cockpit->typed_ahead.len < OUTER_PASTE_MAX)
        wire_write(&cockpit->typed_ahead, type, bytes, len);
    for (size_t i = 0; i < cockpit->tile_count && !cockpit->opening_on; i++)
        if (takes_typing(cockpit, cockpit->tiles[i].session))
            remote_input(cockpit, type, cockpit->tiles[i].session, bytes, len);
}

static void send_key(struct cockpit *cockpit, const struct vt_key *key)
{
    const struct entry *entry = cockpit->opening_on ? NULL : cockpit_focused(cockpit);
    AUTO_BUF struct buf bytes = {0};
    if (!track_held(&cockpit->keyboard, key))
        return;
    if (entry && entry->state == STATE_EXITED && !cockpit->keyboard.synced &&
        key->action != VT_RELEASE) {
        AUTO_FREE char *restart = action_chord(cockpit, "restart");
        AUTO_FREE char *stop = action_chord(cockpit, "stop");
        cockpit_notify(cockpit, "%s has exited; %s restarts it, %s removes it", entry->name,
                       restart, stop);
    }
    vt_key_write(key, &bytes);
    type_in_panes(cockpit, PROTO_KEY, bytes.data, bytes.len);
}

static void after_prefix(struct cockpit *cockpit, const struct vt_key *key)
{
    const struct action *action = action_for_key(&cockpit->prefs, key);
    AUTO_FREE char *help = action_chord(cockpit, "help");
    cockpit->keyboard.prefixed = false;
    cockpit->chrome_stale = true;
    if (action)
        dialog_close(cockpit);
    if (key_among(key, &cockpit->prefs.prefix) && !cockpit->dialog)
        send_key(cockpit, key);
    else if (action)
        action->run(cockpit, action->argument);
    else if (key->code != VT_KEY_ESCAPE)
        cockpit_notify(cockpit, "That key does nothing; %s lists the keys", help);
}

void input_key(void *context, const struct vt_key *key)
{
    struct cockpit *cockpit = context;
    bool prefixed = cockpit->keyboard.prefixed;
    if (key->action == VT_RELEASE || vt_key_is_modifier(key)) {
        if (key->action == VT_RELEASE || !(prefixed || cockpit->dialog || cockpit->copy))
            send_key(cockpit, key);
    } else if (prefixed) {
        if (key->action == VT_PRESS)
            after_prefix(cockpit, key);
    } else if (key_among(key, &cockpit->prefs.prefix)) {
        cockpit->keyboard.prefixed = cockpit->chrome_stale = true;
    } else if (cockpit->dialog) {
        dialog_key(cockpit, key);
    } else if (cockpit->copy && copy_key(cockpit, key)) {
        return;
    } else if (cockpit->tab->tree || cockpit->opening_on) {
        send_key(cockpit, key);
    } else if (key->code == VT_KEY_ENTER) {
        dialog_open_launch(cockpit, OPEN_HERE);
    } else {
        /* With no pane to take the keys, the prefix can be left out. */
        after_prefix(cockpit, key);
    }
}

void input_replay(void *context, const struct buf *keys)
{
    for (struct reader in = reader_of(keys->data, keys->len); in.left > 0;) {
        struct vt_key key;
        vt_key_read(&in, &key);
        input_key(context, &key);
    }
}

void input_focus(void *context, bool focused)
{
    struct cockpit *cockpit = context;
    cockpit->keyboard.away = !focused;
    arrange_focus(cockpit);
}

void input_paste(void *context, const char *text, size_t len)
{
    struct cockpit *cockpit = context;
    cockpit->chrome_stale |= cockpit->keyboard.prefixed;
    cockpit->keyboard.prefixed = false;
    if (!text) {
        cockpit_complain(cockpit, "Nothing was pasted: the limit is %d MiB", OUTER_PASTE_MAX >> 20);
    } else if (cockpit->dialog) {
        dialog_paste(cockpit, text, len);
    } else if (!cockpit->copy || !copy_paste(cockpit, text, len)) {
        type_in_panes(cockpit, PROTO_PASTE, text, len);
    }
}
