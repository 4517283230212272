#include "viz/arrange.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "viz/child.h"

#define POINTS_PER_INCH 72.0

enum {
    SWEEPS = 4,
};

typedef struct weir_known_arrangement {
    const weir_cell *cells;
    const char *trouble;
} known_arrangement;

typedef struct {
    weir_arrangement *arrangement;
    weir_ids *layers;   // the cells of each
    weir_ids *arrivals; // for each layer, the links that end in it
    double *pull, *weight;
} sheet;

static weir_error *index_layers(weir_arena *arena, weir_arrangement *arrangement, sheet *s) {
    s->arrangement = arrangement;
    WEIR_ALLOC(arena, s->layers, arrangement->layer_count);
    WEIR_ALLOC(arena, s->arrivals, arrangement->layer_count + 1);
    WEIR_ALLOC(arena, s->pull, arrangement->cells.count);
    WEIR_ALLOC(arena, s->weight, arrangement->cells.count);
    for (weir_id id = 0; id < arrangement->cells.count; id++)
        WEIR_PUSH(arena, s->layers[arrangement->cells.at[id].layer], id);
    for (weir_id id = 0; id < arrangement->links.count; id++)
        WEIR_PUSH(arena, s->arrivals[arrangement->cells.at[arrangement->links.at[id].to].layer],
                  id);
    return NULL;
}

static int by_x(const void *left, const void *right, void *data) {
    const weir_cell *cells = data;
    weir_id a = *(const weir_id *)left, b = *(const weir_id *)right;
    return cells[a].x != cells[b].x ? (cells[a].x < cells[b].x ? -1 : 1) : a - b;
}

// Pushes a layer's cells apart where they overlap, keeping their order and their mean position.
static void separate(sheet *s, int32_t layer) {
    weir_cell *cells = s->arrangement->cells.at;
    weir_ids *ids = &s->layers[layer];
    if (ids->count < 2)
        return;
    qsort_r(ids->at, (size_t)ids->count, sizeof *ids->at, by_x, cells);
    double pushed = 0;
    for (int32_t i = 1; i < ids->count; i++) {
        weir_cell *before = &cells[ids->at[i - 1]], *cell = &cells[ids->at[i]];
        // Graphviz rounds to whole points, which is no reason to move anything.
        double least = before->x + (before->width + cell->width) / 2 + WEIR_CELL_GAP - 2;
        pushed += fmax(least - cell->x, 0);
        cell->x = fmax(cell->x, least);
    }
    WEIR_EACH (const weir_id, id, *ids)
        cells[*id].x -= pushed / ids->count;
}

// Moves each cell of the layer to the weighted mean of its neighbours above, or below.
static void follow_neighbours(sheet *s, int32_t layer, bool above) {
    weir_cell *cells = s->arrangement->cells.at;
    WEIR_EACH (const weir_id, id, s->layers[layer])
        s->pull[*id] = s->weight[*id] = 0;
    WEIR_EACH (const weir_id, id, s->arrivals[above ? layer : layer + 1]) {
        const weir_cell_link *link = &s->arrangement->links.at[*id];
        weir_id moved = above ? link->to : link->from;
        s->pull[moved] += link->weight * cells[above ? link->from : link->to].x;
        s->weight[moved] += link->weight;
    }
    WEIR_EACH (const weir_id, id, s->layers[layer])
        if (s->weight[*id] > 0)
            cells[*id].x = s->pull[*id] / s->weight[*id];
    const weir_ids *ordered = &s->arrangement->ordered;
    for (int32_t i = 1; i < ordered->count && cells[ordered->at[i]].layer == layer; i++)
        cells[ordered->at[i]].x = cells[ordered->at[i - 1]].x + 1;
    separate(s, layer);
}

static void arrange_simply(sheet *s) {
    int32_t count = s->arrangement->layer_count;
    WEIR_EACH (weir_cell, cell, s->arrangement->cells)
        cell->x = 0;
    for (int32_t sweep = 0; sweep <= SWEEPS; sweep++)
        for (int32_t i = 0; i < count; i++)
            follow_neighbours(s, sweep % 2 ? count - 1 - i : i, sweep % 2 == 0);
}

// Numbers are written and read without regard to the locale.
static void write_inches(weir_text *text, const char *name, double points) {
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    weir_text_printf(text, "%s=%s", name,
                     g_ascii_formatd(number, sizeof number, "%.3f", points / POINTS_PER_INCH));
}

static const char *write_dot(weir_arena *arena, const sheet *s) {
    weir_text text = {0};
    weir_text_printf(&text, "digraph{splines=none;nslimit=8;");
    write_inches(&text, "nodesep", WEIR_CELL_GAP);
    weir_text_printf(&text, ";node[shape=box,fixedsize=true,label=\"\"]\n");
    for (int32_t layer = 0; layer < s->arrangement->layer_count; layer++) {
        weir_text_printf(&text, "{rank=same;");
        WEIR_EACH (const weir_id, id, s->layers[layer]) {
            weir_text_printf(&text, "%d[", *id);
            write_inches(&text, "width", s->arrangement->cells.at[*id].width);
            weir_text_printf(&text, "];");
        }
        weir_text_printf(&text, "}\n");
    }
    WEIR_EACH (const weir_cell_link, link, s->arrangement->links)
        weir_text_printf(&text, "%d->%d[weight=%d]\n", link->from, link->to, link->weight);
    for (int32_t i = 1; i < s->arrangement->ordered.count; i++)
        weir_text_printf(&text, "%d->%d\n", s->arrangement->ordered.at[i - 1],
                         s->arrangement->ordered.at[i]);
    weir_text_printf(&text, "}\n");
    return weir_text_finish(&text, arena);
}

// Graphviz's plain format has a line "node NAME X Y ..." for each node.
static bool read_positions(const char *plain, weir_arrangement *arrangement) {
    static const char mark[] = "\nnode ";
    WEIR_EACH (weir_cell, cell, arrangement->cells)
        cell->x = NAN;
    for (const char *line = strstr(plain, mark); line; line = strstr(line + 1, mark)) {
        char *rest = NULL;
        long id = strtol(line + strlen(mark), &rest, 10);
        if (id >= 0 && id < arrangement->cells.count)
            arrangement->cells.at[id].x = round(g_ascii_strtod(rest, NULL) * POINTS_PER_INCH);
    }
    WEIR_EACH (const weir_cell, cell, arrangement->cells)
        if (!isfinite(cell->x))
            return false;
    return true;
}

static int64_t patience_of(const weir_arranger *arranger) {
    const char *setting = secure_getenv("WEIR_DOT_SECONDS");
    double seconds = setting ? strtod(setting, NULL) : 0;
    if (arranger->patience_ns)
        return arranger->patience_ns;
    return (int64_t)((seconds > 0 ? fmin(seconds, 3600) : 3) * (double)WEIR_SECOND);
}

static weir_error *ask_graphviz(weir_arranger *arranger, const char *dot, sheet *s) {
    const char *program = arranger->program ? arranger->program : secure_getenv("WEIR_DOT");
    const char *arguments[] = {program && *program ? program : "dot", "-Tplain", NULL};
    int64_t patience = patience_of(arranger);
    weir_text plain = {0};
    arranger->launches++;
    weir_error *error = weir_child_filter(arguments, dot, patience, &plain);
    if (!error && !(plain.chars && read_positions(plain.chars, s->arrangement)))
        error = weir_fail(WEIR_IO, "%s gave no layout", arguments[0]);
    weir_text_free(&plain);
    for (int32_t layer = 0; !error && layer < s->arrangement->layer_count; layer++)
        separate(s, layer);
    return error;
}

static weir_error *solve(weir_arranger *arranger, const char *dot, sheet *s) {
    weir_arena *arena = &arranger->arena;
    known_arrangement result = {0};
    weir_error *failure = ask_graphviz(arranger, dot, s);
    if (failure) {
        result.trouble = weir_arena_strdup(arena, weir_error_message(failure));
        weir_error_free(failure);
        WEIR_NEED(result.trouble);
        arrange_simply(s);
    }
    WEIR_NEED(result.cells =
                  weir_arena_copy(arena, s->arrangement->cells.at,
                                  (size_t)s->arrangement->cells.count, sizeof(weir_cell)));
    WEIR_NEED(dot = weir_arena_strdup(arena, dot));
    WEIR_PUSH(arena, arranger->results, result);
    return weir_map_put(arena, &arranger->known, dot, arranger->results.count - 1);
}

// A chain has one right answer, and so have cells with no links: their given order.
static bool has_choices(const sheet *s) {
    for (int32_t layer = 0; layer < s->arrangement->layer_count; layer++)
        if (s->layers[layer].count > 1)
            return s->arrangement->links.count > 0;
    return false;
}

static weir_error *arrange(weir_arena *scratch, weir_arranger *arranger,
                           weir_arrangement *arrangement, const char **trouble) {
    sheet s;
    WEIR_TRY(index_layers(scratch, arrangement, &s));
    if (!has_choices(&s)) {
        arrange_simply(&s);
        return NULL;
    }
    const char *dot = write_dot(scratch, &s);
    WEIR_NEED(dot);
    if (weir_map_get(&arranger->known, dot) == WEIR_NONE)
        WEIR_TRY(solve(arranger, dot, &s));
    const known_arrangement *result = &arranger->results.at[weir_map_get(&arranger->known, dot)];
    for (weir_id id = 0; id < arrangement->cells.count; id++)
        arrangement->cells.at[id].x = result->cells[id].x;
    if (result->trouble)
        *trouble = result->trouble;
    return NULL;
}

weir_error *weir_arrange(weir_arranger *arranger, weir_arrangement *arrangement,
                         const char **trouble) {
    if (arranger->is_unwanted && arranger->is_unwanted(arranger->asker))
        return weir_fail(WEIR_CANCELLED, "the layout was cancelled");
    weir_arena scratch = {0};
    weir_error *error = arrange(&scratch, arranger, arrangement, trouble);
    weir_arena_free(&scratch);
    return error;
}

void weir_arranger_free(weir_arranger *arranger) {
    weir_arena_free(&arranger->arena);
    *arranger = (weir_arranger){0};
}
