#include "tui/cockpit/tabs.h"

#include <string.h>

#include "tui/cockpit/hosts.h"

int tabs_find(const struct cockpit *cockpit, uint64_t session)
{
    for (int i = 0; i < cockpit->tab_count; i++)
        if (tree_find(cockpit->tabs[i].tree, session))
            return i;
    return -1;
}

void tabs_select(struct cockpit *cockpit, int index)
{
    cockpit->tab_index = iclamp(index, 0, cockpit->tab_count - 1);
    cockpit->tab = &cockpit->tabs[cockpit->tab_index];
}

void tabs_remove(struct cockpit *cockpit, uint64_t session)
{
    int index = tabs_find(cockpit, session);
    if (index < 0)
        return;
    struct tab *tab = &cockpit->tabs[index];
    uint64_t heir = tree_remove(&tab->tree, session);
    tab->zoomed &= tab->focus != session && tree_count(tab->tree) > 1;
    tab->focus = tab->focus == session ? heir : tab->focus;
    if (tab->tree || cockpit->tab_count == 1)
        return;
    bool in_grid = cockpit->tab == &cockpit->grid;
    memmove(tab, tab + 1, (--cockpit->tab_count - index) * sizeof *tab);
    int back = index == cockpit->tab_index ? tabs_find(cockpit, cockpit->last_focus) : -1;
    tabs_select(cockpit, back >= 0 ? back : cockpit->tab_index - (cockpit->tab_index >= index));
    if (in_grid)
        cockpit->tab = &cockpit->grid;
}

void tabs_add(struct cockpit *cockpit, struct tree *tree, uint64_t focus)
{
    bool replaces = !cockpit->tabs[cockpit->tab_index].tree || cockpit->tab_count == TABS_MAX;
    tabs_select(cockpit, replaces ? cockpit->tab_index : cockpit->tab_count++);
    if (replaces)
        tree_free(cockpit->tab->tree);
    *cockpit->tab = (struct tab){.tree = tree, .focus = focus};
}

bool tabs_prune(struct cockpit *cockpit, const struct host *host)
{
    bool any = false;
    for (int i = cockpit->tab_count; i-- > 0;) {
        struct places places;
        tree_place(cockpit->tabs[i].tree, (struct rect){0}, &places);
        for (size_t j = 0; j < places.count; j++) {
            uint64_t session = places.items[j].session;
            if ((!host || roster_tag(session) == host->tag) &&
                !roster_find(&cockpit->roster, session)) {
                tabs_remove(cockpit, session);
                any = true;
            }
        }
    }
    return any;
}

void tabs_clear(struct cockpit *cockpit)
{
    for (int i = 0; i < cockpit->tab_count; i++)
        tree_free(cockpit->tabs[i].tree);
    tree_free(cockpit->grid.tree);
    cockpit->tabs[0] = cockpit->grid = (struct tab){0};
    cockpit->tab_count = 1;
    tabs_select(cockpit, 0);
}

json_object *tabs_to_json(const struct cockpit *cockpit)
{
    json_object *layout = json_object_new_object(), *tabs = json_object_new_array();
    for (const struct tab *tab = cockpit->tabs; tab < cockpit->tabs + cockpit->tab_count; tab++) {
        json_object *item = json_object_new_object();
        js_set(item, "tree", tree_to_json(tab->tree));
        js_set_int(item, "focus", (int64_t)tab->focus);
        js_set_bool(item, "zoomed", tab->zoomed);
        json_object_array_add(tabs, item);
    }
    js_set(layout, "tabs", tabs);
    js_set_int(layout, "tab", cockpit->tab_index);
    js_set_int(layout, "grid_focus",
               cockpit->tab == &cockpit->grid ? (int64_t)cockpit->grid.focus : 0);
    js_set_int(layout, "sidebar", cockpit->sidebar_mode);
    if (hosts_any_far(cockpit))
        js_set(layout, "hosts", hosts_remember(cockpit));
    return layout;
}

void tabs_from_json(struct cockpit *cockpit, json_object *layout)
{
    json_object *tabs = js_get(layout, "tabs");
    tabs_clear(cockpit);
    hosts_recall(cockpit, js_get(layout, "hosts"));
    js_each(item, tabs) {
        struct tree *tree = tree_from_json(js_get(item, "tree"));
        uint64_t focus = (uint64_t)js_int(item, "focus", 0);
        struct places places;
        tree_place(tree, (struct rect){0}, &places);
        for (size_t i = 0; i < places.count; i++)
            tabs_remove(cockpit, places.items[i].session);
        if (!tree)
            continue;
        tabs_add(cockpit, tree, tree_find(tree, focus) ? focus : places.items[0].session);
        cockpit->tab->zoomed = js_bool(item, "zoomed");
    }
    tabs_select(cockpit, (int)js_int(layout, "tab", 0));
    cockpit->grid.focus = (uint64_t)js_int(layout, "grid_focus", 0);
    if (cockpit->grid.focus)
        cockpit->tab = &cockpit->grid;
    cockpit->sidebar_mode = iclamp((int)js_int(layout, "sidebar", 0), 0, SIDEBAR_HIDDEN);
}
