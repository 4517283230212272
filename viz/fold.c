#include "viz/fold.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "core/base/limits.h"

enum {
    SMALLEST_PART = 40,
    MOST_REUSES = 8,
    FEWEST_ALIKE = 3,
};

typedef struct {
    weir_arena *arena;
    weir_fold *fold;
    int32_t finished_nodes;
    weir_map scopes;   // by "ROOT:PATH", where ROOT is the item of the rank or the section
    weir_map sections; // by "ROOT:NAME"
} folder;

static weir_error *adopt(folder *f, weir_id parent, weir_id child) {
    WEIR_PUSH(f->arena, f->fold->items.at[parent].children, child);
    f->fold->items.at[child].parent = parent;
    return NULL;
}

static weir_error *add_group(folder *f, weir_item_kind kind, const char *title, const char *scope,
                             weir_id parent, weir_id *out) {
    WEIR_NEED(title && scope);
    *out = f->fold->items.count;
    WEIR_PUSH(
        f->arena, f->fold->items,
        (weir_item){.kind = kind, .title = title, .scope = scope, .parent = WEIR_NONE, .rank = -1});
    return parent == WEIR_NONE ? NULL : adopt(f, parent, *out);
}

// Walks down the path, making the groups that are missing. `key` ends with the path.
static weir_error *descend(folder *f, char *key, char *path, weir_id *group) {
    char *name = path;
    for (int32_t depth = 0; *name && depth < WEIR_MAX_NESTING; depth++) {
        char *end = strchrnul(name, '/');
        char kept = *end;
        *end = '\0';
        weir_id found = *name ? weir_map_get(&f->scopes, key) : *group;
        if (found == WEIR_NONE) {
            const char *copy = weir_arena_strdup(f->arena, key);
            WEIR_NEED(copy);
            WEIR_TRY(add_group(f, WEIR_ITEM_SCOPE, copy + (name - key), copy + (path - key), *group,
                               &found));
            WEIR_TRY(weir_map_put(f->arena, &f->scopes, copy, found));
        }
        *group = found;
        *end = kept;
        name = kept ? end + 1 : end;
    }
    return NULL;
}

static weir_error *enter_section(folder *f, const weir_diagram_node *node, weir_id *group) {
    weir_label key = weir_label_printf("%d:%s", *group, node->section);
    weir_id found = weir_map_get(&f->sections, key.chars);
    if (found == WEIR_NONE) {
        const char *copy = weir_arena_strdup(f->arena, key.chars);
        WEIR_NEED(copy);
        WEIR_TRY(add_group(f, WEIR_ITEM_SECTION, node->section, "", *group, &found));
        f->fold->items.at[found].column = node->column;
        WEIR_TRY(weir_map_put(f->arena, &f->sections, copy, found));
    }
    *group = found;
    return NULL;
}

static weir_error *file_node(folder *f, weir_id group, weir_id id) {
    const weir_diagram_node *node = &f->fold->diagram->nodes.at[id];
    if (node->section)
        WEIR_TRY(enter_section(f, node, &group));
    if (!*node->scope)
        return adopt(f, group, id);
    weir_text key = {0};
    weir_text_printf(&key, "%d:%s", group, node->scope);
    weir_error *error = key.failed ? weir_out_of_memory()
                                   : descend(f, key.chars, strchr(key.chars, ':') + 1, &group);
    weir_text_free(&key);
    return error ? error : adopt(f, group, id);
}

static weir_error *add_ranks(folder *f, weir_item_kind kind, const int32_t *ranks, int32_t count,
                             weir_id parent, weir_id *out) {
    weir_text title = {0};
    weir_text_ranks(&title, ranks, count);
    WEIR_TRY(add_group(f, kind, weir_text_finish(&title, f->arena), "", parent, out));
    f->fold->items.at[*out].rank = kind == WEIR_ITEM_RANK ? ranks[0] : -1;
    return NULL;
}

// `homes` is set to the group of each rank.
static weir_error *add_alike(folder *f, const weir_ids *ranks, weir_id parent, weir_id *homes) {
    bool many = ranks->count >= FEWEST_ALIKE;
    if (many)
        WEIR_TRY(add_ranks(f, WEIR_ITEM_ALIKE, ranks->at, ranks->count, parent, &parent));
    WEIR_TRY(add_ranks(f, WEIR_ITEM_RANK, ranks->at, 1, parent, &homes[ranks->at[0]]));
    if (many) {
        WEIR_TRY(add_ranks(f, WEIR_ITEM_RANKS, ranks->at + 1, ranks->count - 1, parent, &parent));
        f->fold->items.at[parent].repeats = true;
    }
    for (int32_t i = 1; i < ranks->count; i++) {
        WEIR_TRY(add_ranks(f, WEIR_ITEM_RANK, &ranks->at[i], 1, parent, &homes[ranks->at[i]]));
        f->fold->items.at[homes[ranks->at[i]]].repeats = true;
    }
    return NULL;
}

// In a narrowed fold no rank stands for another, since each may have kept different tasks.
static weir_error *add_homes(folder *f, weir_id top, bool narrowed, weir_id **homes) {
    const weir_diagram *diagram = f->fold->diagram;
    weir_ids *alike = NULL;
    WEIR_ALLOC(f->arena, *homes, diagram->rank_count);
    WEIR_ALLOC(f->arena, alike, diagram->rank_count);
    **homes = top;
    for (int32_t rank = 0; diagram->rank_count > 1 && rank < diagram->rank_count; rank++)
        WEIR_PUSH(f->arena, alike[narrowed ? rank : diagram->first_alike[rank]], rank);
    for (int32_t rank = 0; rank < diagram->rank_count; rank++)
        if (alike[rank].count > 0)
            WEIR_TRY(add_alike(f, &alike[rank], top, *homes));
    return NULL;
}

// What is in no column comes with the first, unless it ends the step.
static weir_side turn_of(const weir_diagram *diagram, const weir_diagram_node *node) {
    bool ends = node->comes_last ||
                (diagram->plan && diagram->plan->tasks.at[node->host].kind == WEIR_TASK_SEND) ||
                (node->look == WEIR_LOOK_PORT && node->wires.count == 0);
    return node->column                   ? node->column
           : ends && diagram->has_columns ? WEIR_COLUMN_COUNT
                                          : WEIR_COLUMN_FORWARD;
}

// Files the nodes whose flag is as `wanted`. Column by column, which puts the sections in order.
static weir_error *file_nodes(folder *f, weir_id top, const bool *kept, bool wanted) {
    const weir_diagram *diagram = f->fold->diagram;
    weir_id *homes = NULL;
    WEIR_TRY(add_homes(f, top, kept != NULL, &homes));
    for (weir_side column = WEIR_COLUMN_FORWARD; column <= WEIR_COLUMN_COUNT; column++)
        for (weir_id id = 0; id < diagram->nodes.count; id++) {
            const weir_diagram_node *node = &diagram->nodes.at[id];
            if (node->host == id && turn_of(diagram, node) == column &&
                (!kept || kept[id] == wanted))
                WEIR_TRY(file_node(f, homes[node->rank < 0 ? 0 : node->rank], id));
        }
    return NULL;
}

// A scope of one node is no group. Nor is one of a few nodes that do not feed each other: that is
// a module used in several places, such as a block's one ReLU, and folding it would tie a knot.
static bool dissolves(const weir_fold *fold, weir_id group) {
    const weir_item *item = &fold->items.at[group];
    if (item->kind == WEIR_ITEM_SECTION && !item->column && item->children.count == 1)
        return fold->items.at[item->children.at[0]].kind == WEIR_ITEM_NODE;
    if (item->kind != WEIR_ITEM_SCOPE || item->children.count > MOST_REUSES)
        return item->children.count == 0;
    WEIR_EACH (const weir_id, child, item->children) {
        if (fold->items.at[*child].kind != WEIR_ITEM_NODE)
            return false;
        WEIR_EACH (const weir_id, wire, fold->diagram->nodes.at[*child].wires)
            WEIR_EACH (const weir_id, to, fold->diagram->wires.at[*wire].to)
                if (fold->items.at[*to].parent == group)
                    return false;
    }
    return true;
}

static weir_error *cut(folder *f, weir_id group) {
    while (f->fold->items.at[group].children.count > WEIR_MOST_CHILDREN) {
        weir_ids children = f->fold->items.at[group].children;
        f->fold->items.at[group].children = (weir_ids){0};
        double wanted = fmin(fmax(sqrt(children.count), SMALLEST_PART), WEIR_MOST_CHILDREN);
        int32_t size = (int32_t)ceil(children.count / ceil(children.count / wanted));
        for (int32_t first = 0; first < children.count; first += size) {
            int32_t end = first + size < children.count ? first + size : children.count;
            weir_id part = WEIR_NONE;
            WEIR_TRY(
                add_group(f, WEIR_ITEM_PART, "", f->fold->items.at[group].scope, group, &part));
            for (int32_t i = first; i < end; i++)
                WEIR_TRY(adopt(f, part, children.at[i]));
        }
    }
    return NULL;
}

static weir_error *simplify(folder *f, weir_id group) {
    weir_ids children = f->fold->items.at[group].children;
    f->fold->items.at[group].children = (weir_ids){0};
    WEIR_EACH (const weir_id, child, children) {
        if (f->fold->items.at[*child].kind == WEIR_ITEM_NODE) {
            WEIR_TRY(adopt(f, group, *child));
            continue;
        }
        WEIR_TRY(simplify(f, *child));
        weir_item *item = &f->fold->items.at[*child];
        item->parent = WEIR_NONE;
        if (dissolves(f->fold, *child)) {
            WEIR_EACH (const weir_id, node, item->children)
                WEIR_TRY(adopt(f, group, *node));
        } else if (item->kind == WEIR_ITEM_SCOPE && item->children.count == 1) {
            weir_item *only = &f->fold->items.at[item->children.at[0]];
            WEIR_NEED(only->title = weir_arena_printf(f->arena, "%s/%s", item->title, only->title));
            WEIR_TRY(adopt(f, group, item->children.at[0]));
        } else {
            WEIR_TRY(adopt(f, group, *child));
        }
    }
    return cut(f, group);
}

// What tells a node from its neighbours: the scopes that were dissolved around it, or else the end
// of its name, unless that only repeats the title.
static const char *node_caption(weir_arena *arena, const weir_diagram_node *node,
                                const char *scope) {
    size_t length = strlen(scope);
    const char *rest = strncmp(node->home, scope, length) == 0 ? node->home + length : "";
    rest += *rest == '/';
    if (node->caption)
        rest = node->caption;
    else if (!*rest)
        rest = strrchr(node->name, '/') ? strrchr(node->name, '/') + 1 : node->name;
    // A gradient's op is named "FORWARD.TYPE".
    const char *dot = strrchr(rest, '.');
    if (dot && strcmp(dot + 1, node->title) == 0 &&
        !(rest = weir_arena_printf(arena, "%.*s", (int)(dot - rest), rest)))
        return NULL;
    length = strlen(rest);
    bool repeats = strncasecmp(rest, node->title, length) == 0 &&
                   (node->title[length] == '\0' || node->title[length] == ' ' ||
                    strcmp(node->title + length, "_grad") == 0);
    return repeats ? "" : rest;
}

// A number alone says little: the group "0" in "layer1" is titled "layer1/0".
static const char *telling_title(const weir_item *group) {
    if (group->kind != WEIR_ITEM_SCOPE || strlen(group->title) > strlen(group->scope))
        return group->title;
    const char *start = group->scope + strlen(group->scope) - strlen(group->title);
    while (start > group->scope && isdigit((unsigned char)*start))
        do
            start--;
        while (start > group->scope && start[-1] != '/');
    return isdigit((unsigned char)*group->title) ? start : group->title;
}

// A part is known by the ranks in it, or by its nodes' places in the whole. It was just finished.
static const char *part_title(folder *f, const weir_item *part) {
    const weir_item *first = NULL, *last = NULL;
    WEIR_EACH (const weir_id, child, part->children) {
        last = &f->fold->items.at[*child];
        first = first ? first : last;
    }
    if (first && first->kind == WEIR_ITEM_RANK)
        return weir_arena_printf(f->arena, "%s to %s", first->title, last->title);
    return weir_arena_printf(f->arena, "%d to %d", f->finished_nodes - part->node_count + 1,
                             f->finished_nodes);
}

static const char *group_caption(folder *f, weir_id id) {
    const weir_diagram *diagram = f->fold->diagram;
    const weir_item *group = &f->fold->items.at[id];
    weir_label count = weir_label_printf("%d %s%s", group->node_count, weir_diagram_noun(diagram),
                                         weir_plural(group->node_count));
    if (group->kind == WEIR_ITEM_ALIKE || group->kind == WEIR_ITEM_RANKS)
        return "the same ops";
    if (group->kind == WEIR_ITEM_RANK && group->repeats)
        return weir_arena_printf(f->arena, "ops as on rank %d", diagram->first_alike[group->rank]);
    if (group->kind != WEIR_ITEM_SECTION || !diagram->plan)
        return weir_arena_strdup(f->arena, count.chars);
    const weir_task *task = &diagram->plan->tasks.at[weir_fold_first_node(f->fold, id)];
    const char *stream = diagram->plan->streams.at[task->stream].name;
    return stream == group->title
               ? weir_arena_printf(f->arena, "stream of %s", count.chars)
               : weir_arena_printf(f->arena, "%d in %s", group->node_count, stream);
}

weir_id weir_fold_first_node(const weir_fold *fold, weir_id item) {
    while (item >= fold->diagram->nodes.count)
        item =
            fold->items.at[item].children.count ? fold->items.at[item].children.at[0] : WEIR_NONE;
    return item;
}

static weir_error *finish(folder *f, weir_id id, int32_t depth) {
    weir_fold *fold = f->fold;
    weir_item *item = &fold->items.at[id];
    item->depth = depth;
    if (depth > 0) {
        const weir_item *parent = &fold->items.at[item->parent];
        item->repeats |= parent->repeats;
        item->left_out |= parent->left_out;
        item->rank = parent->rank < 0 ? item->rank : parent->rank;
    }
    WEIR_PUSH(f->arena, fold->order, id);
    if (item->kind == WEIR_ITEM_NODE) {
        WEIR_NEED(item->caption = node_caption(f->arena, &fold->diagram->nodes.at[id],
                                               fold->items.at[item->parent].scope));
        item->node_count = 1;
        f->finished_nodes++;
        return NULL;
    }
    item->title = telling_title(item);
    WEIR_ALLOC(f->arena, item->looks, WEIR_LOOK_COUNT);
    WEIR_EACH (const weir_id, child, item->children) {
        WEIR_TRY(finish(f, *child, depth + 1));
        const weir_item *inner = &fold->items.at[*child];
        item->node_count += inner->node_count;
        if (!inner->looks)
            item->looks[fold->diagram->nodes.at[*child].look]++;
        for (int32_t look = 0; inner->looks && look < WEIR_LOOK_COUNT; look++)
            item->looks[look] += inner->looks[look];
    }
    if (item->kind == WEIR_ITEM_PART)
        WEIR_NEED(item->title = part_title(f, item));
    WEIR_NEED(item->caption = group_caption(f, id));
    return NULL;
}

weir_error *weir_fold_diagram(weir_arena *arena, const weir_diagram *diagram, const bool *kept,
                              weir_fold *out) {
    *out = (weir_fold){.diagram = diagram};
    folder f = {.arena = arena, .fold = out};
    WEIR_EACH (const weir_diagram_node, node, diagram->nodes)
        WEIR_PUSH(
            arena, out->items,
            (weir_item){
                .title = node->title, .caption = "", .parent = WEIR_NONE, .rank = node->rank});
    WEIR_TRY(add_group(&f, WEIR_ITEM_ROOT, diagram->job->name, "", WEIR_NONE, &out->root));
    WEIR_TRY(file_nodes(&f, out->root, kept, true));
    if (kept) {
        weir_id rest = WEIR_NONE;
        WEIR_TRY(add_group(&f, WEIR_ITEM_REST, "all the rest", "", out->root, &rest));
        out->items.at[rest].left_out = true;
        WEIR_TRY(file_nodes(&f, rest, kept, false));
    }
    WEIR_TRY(simplify(&f, out->root));
    return finish(&f, out->root, 0);
}
