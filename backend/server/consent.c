#include "backend/server/consent.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/config/lists.h"
#include "backend/config/presets.h"
#include "backend/config/reach.h"
#include "backend/config/standing.h"
#include "backend/server/egress.h"
#include "backend/server/egress_start.h"
#include "backend/server/inquiry.h"
#include "backend/server/store.h"

/* What the user changes. Only `allow` and `deny` of it are used: the lists check their items. */
struct change {
    struct spec rules;
    struct strv forget;
    bool always;
};

static void change_free(struct change *change)
{
    spec_free(&change->rules);
    strv_free(&change->forget);
}

static bool add_presets(const struct session *session, const struct strv *names,
                        struct change *change, struct err *err)
{
    AUTO_STRV struct strv hosts = {0};
    for (size_t i = 0; i < names->len; i++)
        if (!presets_hosts(session->server->paths, names->items[i], &hosts, err))
            return false;
    return list_add_all(&change->rules, "allow", &hosts, err);
}

/* The wish is what a restart plans from, so what holds for this session goes there too. */
static void note_in_wish(struct session *session, const char *list, const struct strv *items,
                         bool present)
{
    AUTO_STRV struct strv entries = {0};
    js_strv(session->wish, "entries", &entries);
    for (size_t i = 0; i < items->len; i++) {
        AUTO_FREE char *entry = xasprintf("%s=%s", list, items->items[i]);
        strv_remove(&entries, entry);
        if (present)
            strv_add(&entries, entry);
    }
    if (session->wish)
        js_set_strv(session->wish, "entries", &entries);
}

/* A denial from a file holds as long as the file says so. */
static bool check_liftable(const struct session *session, const struct strv *hosts, struct err *err)
{
    for (size_t i = 0; i < hosts->len; i++)
        if (strv_has(&session->spec.fixed_deny, hosts->items[i]))
            return fail(err,
                        "%s is denied in a configuration file; remove it there, and restart %s",
                        hosts->items[i], session->spec.name);
    return true;
}

static bool apply_to(struct session *session, const struct change *change, struct err *err)
{
    struct spec *spec = &session->spec;
    const struct strv *allow = &change->rules.allow, *deny = &change->rules.deny;
    for (size_t i = 0; i < change->forget.len + allow->len; i++) {
        const char *host = i < allow->len ? allow->items[i] : change->forget.items[i - allow->len];
        if (!strv_has(&spec->fixed_deny, host))
            strv_remove(&spec->deny, host);
        strv_remove(&spec->allow, host);
    }
    note_in_wish(session, "allow", &change->forget, false);
    note_in_wish(session, "deny", &change->forget, false);
    note_in_wish(session, "deny", allow, false);
    if (!change->always) {
        note_in_wish(session, "allow", allow, true);
        note_in_wish(session, "deny", deny, true);
    }
    bool ok = list_add_all(spec, "allow", allow, err) && list_add_all(spec, "deny", deny, err);
    store_record_or_log(session);
    return (!egress_is_running(session) || egress_apply(session, err)) && ok;
}

static bool check_known(const struct session *session, const struct change *change, struct err *err)
{
    const struct spec *spec = &session->spec;
    AUTO_STRV struct strv rules = {0};
    strv_append(&rules, &spec->allow);
    strv_append(&rules, &spec->deny);
    if (change->always && !standing_load(session->server->paths, spec->dir, &rules, &rules, err))
        return false;
    for (size_t i = 0; i < change->forget.len; i++)
        if (!strv_has(&rules, change->forget.items[i]))
            return fail(err, "%s has no rule for %s itself; to refuse it, deny it", spec->name,
                        change->forget.items[i]);
    return true;
}

static bool apply(struct session *session, const struct change *change, struct err *err)
{
    const struct paths *paths = session->server->paths;
    if (!check_liftable(session, &change->rules.allow, err) ||
        !check_liftable(session, &change->forget, err) || !check_known(session, change, err))
        return false;
    if (!change->always)
        return apply_to(session, change, err);
    if (!standing_change(paths, session->spec.dir, &change->rules.allow, &change->rules.deny,
                         &change->forget, err))
        return false;
    bool ok = true;
    for (struct session *other = session->server->sessions; other; other = other->next)
        if (egress_is_running(other) && strcmp(other->spec.dir, session->spec.dir) == 0)
            ok = apply_to(other, change, err) && ok;
    return ok;
}

static bool pass_answer(struct session *session, const struct inquiry *inquiry, const char *answer,
                        struct err *err)
{
    json_object *request = js_new("op", "answer");
    js_set_int(request, "question", inquiry->key);
    js_set_str(request, "answer", answer);
    return egress_ask(session, request, err);
}

static bool settle_host(struct session *session, const struct inquiry *inquiry, const char *answer,
                        struct err *err)
{
    CLEANUP(change_free) struct change change = {.always = strcmp(answer, "always") == 0};
    if (strcmp(answer, "once") == 0)
        return pass_answer(session, inquiry, answer, err);
    return list_add(&change.rules, strcmp(answer, "deny") == 0 ? "deny" : "allow", inquiry->subject,
                    err) &&
           apply(session, &change, err);
}

static bool settle_secret(struct session *session, const struct inquiry *inquiry,
                          const char *answer, struct err *err)
{
    if (strcmp(answer, "always") != 0)
        return pass_answer(session, inquiry, answer, err);
    const char *fingerprint = js_str(egress_question(session, inquiry->key), "fingerprint", NULL);
    if (!fingerprint)
        return fail(err, "%s no longer asks that", session->spec.name);
    if (!standing_add_secret(session->server->paths, session->spec.dir, fingerprint, err))
        return false;
    for (struct session *other = session->server->sessions; other; other = other->next) {
        if (other == session || !egress_is_running(other) ||
            strcmp(other->spec.dir, session->spec.dir) != 0)
            continue;
        struct err asks_for_itself;
        json_object *request = js_new("op", "consent");
        js_set_str(request, "fingerprint", fingerprint);
        egress_ask(other, request, &asks_for_itself);
    }
    return pass_answer(session, inquiry, "send", err);
}

static bool is_among(json_object *questions, uint32_t key)
{
    js_each(question, questions)
        if (js_int(question, "id", 0) == key)
            return true;
    return false;
}

void consent_follow(struct session *session, json_object *questions)
{
    for (struct inquiry *next, *one = session->inquiries; one; one = next) {
        next = one->next;
        if ((one->kind <= INQUIRY_DATA || one->kind == INQUIRY_SECRET) &&
            !is_among(questions, one->key))
            inquiry_drop(session, one->kind, one->key);
    }
    js_each(question, questions) {
        bool is_host = strcmp(js_str(question, "kind", ""), "host") == 0;
        bool is_secret = strcmp(js_str(question, "kind", ""), "secret") == 0;
        /* An agent looks for updates as it starts, which is no reason to call the user. */
        if (is_host && egress_is_young(session) &&
            host_match_any(&session->spec.startup_hosts, js_str(question, "host", ""))) {
            struct err gone;
            pass_answer(session, &(struct inquiry){.key = (uint32_t)js_int(question, "id", 0)},
                        "early", &gone);
            continue;
        }
        inquiry_put(session, &(struct inquiry){.kind = is_host     ? INQUIRY_HOST
                                                       : is_secret ? INQUIRY_SECRET
                                                                   : INQUIRY_DATA,
                                               .key = (uint32_t)js_int(question, "id", 0),
                                               .subject = (char *)js_str(question, "host", ""),
                                               .detail = (char *)js_str(question, "detail", ""),
                                               .waiting = js_int(question, "waiting", 0) > 0,
                                               .asked = js_int(question, "asked", 0),
                                               .settle = is_host     ? settle_host
                                                         : is_secret ? settle_secret
                                                                     : pass_answer});
    }
}

static void suggest(const struct session *session, struct strv *names)
{
    presets_suggest(session->server->paths, session->spec.dir, names);
    if (names->len == 0)
        strv_add_all(names, "npm", "python", "github");
}

static bool settle_presets(struct session *session, const struct inquiry *inquiry,
                           const char *answer, struct err *err)
{
    CLEANUP(change_free) struct change change = {.always = true};
    AUTO_STRV struct strv names = {0};
    (void)inquiry;
    if (strcmp(answer, "all") == 0)
        strv_add(&names, PRESETS_ALL);
    else if (strcmp(answer, "suggested") == 0)
        suggest(session, &names);
    if (!add_presets(session, &names, &change, err))
        return false;
    for (size_t i = 0; i < session->spec.deny.len; i++)
        strv_remove(&change.rules.allow, session->spec.deny.items[i]);
    return apply(session, &change, err);
}

void consent_offer_presets(struct session *session)
{
    AUTO_STRV struct strv names = {0};
    AUTO_BUF struct buf subject = {0};
    struct err err;
    if (!standing_first_time(session->server->paths, session->spec.dir, &err))
        return;
    suggest(session, &names);
    for (size_t i = 0; i < names.len; i++)
        buf_printf(&subject, "%s%s", i ? ", " : "", names.items[i]);
    inquiry_put(session, &(struct inquiry){
                             .kind = INQUIRY_PRESETS,
                             .subject = buf_str(&subject),
                             .detail = "Allow them in this project from now on, so that an "
                                       "install does not wait for you. \"all\" is every preset.",
                             .settle = settle_presets});
}

static bool read_change(const struct session *session, json_object *request, struct change *change,
                        struct err *err)
{
    AUTO_SPEC struct spec forgotten = {0};
    AUTO_STRV struct strv allow = {0}, deny = {0}, forget = {0}, presets = {0};
    js_strv(request, "allow", &allow);
    js_strv(request, "deny", &deny);
    js_strv(request, "forget", &forget);
    js_strv(request, "presets", &presets);
    change->always = js_bool(request, "always");
    if (!list_add_all(&change->rules, "allow", &allow, err) ||
        !list_add_all(&change->rules, "deny", &deny, err) ||
        !list_add_all(&forgotten, "deny", &forget, err))
        return false;
    strv_append(&change->forget, &forgotten.deny);
    return add_presets(session, &presets, change, err);
}

static bool set_fallback(struct session *session, const char *word, struct err *err)
{
    AUTO_STRV struct strv settings = {0};
    if (!spec_set(&session->spec, "policy", word, err))
        return false;
    js_strv(session->wish, "settings", &settings);
    strv_setenv(&settings, "policy", word);
    if (session->wish)
        js_set_strv(session->wish, "settings", &settings);
    return true;
}

static bool edit_forward(struct session *session, const char *text, bool add, struct err *err)
{
    unsigned port, host_port;
    if (!reach_parse_forward(text, &port, &host_port, err))
        return false;
    json_object *request = egress_forward_request(text);
    js_set_str(request, "op", add ? "forward" : "unforward");
    return egress_ask(session, request, err);
}

static json_object *find_forward(json_object *forwards, int64_t port)
{
    js_each(forward, forwards)
        if (js_int(forward, "port", 0) == port)
            return forward;
    return NULL;
}

/* Removes the items that read `prefix` and then a forward of that port. Says if there were any. */
static bool remove_forward(struct strv *items, const char *prefix, int64_t wanted)
{
    size_t before = items->len;
    for (size_t i = items->len; i-- > 0;) {
        unsigned port, host_port;
        struct err other;
        AUTO_FREE char *item = xstrdup(items->items[i]);
        if (text_starts(item, prefix) &&
            reach_parse_forward(item + strlen(prefix), &port, &host_port, &other) && port == wanted)
            strv_remove(items, item);
    }
    return items->len < before;
}

void consent_follow_forwards(struct session *session, json_object *before, json_object *now)
{
    AUTO_STRV struct strv entries = {0}, known = {0};
    bool changed = false;
    js_strv(session->wish, "entries", &entries);
    js_each(forward, before) {
        int64_t port = js_int(forward, "port", 0);
        if (find_forward(now, port))
            continue;
        remove_forward(&session->spec.forwards, "", port);
        remove_forward(&entries, "forward=", port);
        remove_forward(&entries, "forwards=", port);
        changed = true;
    }
    strv_append(&known, &session->spec.forwards);
    js_each(forward, now) {
        int port = (int)js_int(forward, "port", 0), outer = (int)js_int(forward, "host_port", 0);
        if (remove_forward(&known, "", port))
            continue;
        AUTO_FREE char *text =
            outer == port ? xasprintf("%d", port) : xasprintf("%d:%d", outer, port);
        strv_add(&session->spec.forwards, text);
        strv_addf(&entries, "forwards=%s", text);
        changed = true;
    }
    if (changed && session->wish) {
        js_set_strv(session->wish, "entries", &entries);
        store_record_or_log(session);
    }
}

static bool check_allowed(const struct session *session, json_object *hosts, struct err *err)
{
    js_each(host, hosts) {
        const char *why, *name = host ? json_object_get_string(host) : "";
        if (reach_verdict(&session->spec, name, &why) == VERDICT_DENY)
            return fail(err, "%s is on the allow list now, but stays refused: %s", name, why);
    }
    return true;
}

bool consent_edit(struct session *session, json_object *request, bool *waits, struct err *err)
{
    CLEANUP(change_free) struct change change = {0};
    const char *fallback = js_str(request, "policy", NULL);
    const char *forward = js_str(request, "forward", js_str(request, "unforward", NULL));
    if (!read_change(session, request, &change, err))
        return false;
    bool edits = fallback || change.rules.allow.len || change.rules.deny.len || change.forget.len;
    *waits = egress_is_running(session);
    if (!*waits && !edits && !forward && spec_proxied(&session->spec))
        return true;
    /* First, for its error when there is no proxy. */
    if (!*waits)
        return egress_ask(session, NULL, err);
    return (!fallback || set_fallback(session, fallback, err)) &&
           (!edits || apply(session, &change, err)) &&
           check_allowed(session, js_get(request, "allow"), err) &&
           (!forward || edit_forward(session, forward, js_get(request, "forward"), err)) &&
           egress_ask(session, js_new("op", "hosts"), err);
}

void consent_describe(const struct session *session, json_object *reply)
{
    json_object *hosts = egress_hosts(session), *policy = reach_policy(&session->spec);
    js_set_strv(policy, "routes", &session->spec.routes);
    js_set(reply, "policy", policy);
    js_set(reply, "wish", json_object_get(session->wish));
    js_set(reply, "hosts", hosts ? json_object_get(hosts) : json_object_new_array());
}
