// A shortest way among rectangles bends only at their corners. Few of a drawing's rectangles matter
// to one line, so the search starts with none and adds each that its answer runs into.
#include "viz/route.h"

#include <glib.h>
#include <string.h>

#include "viz/metrics.h"

enum {
    CLEARANCE = 5,
    DOORSTEP = 14, // a line is straight for this long at each end
    BEND_COST = 12,
    MOST_OBSTACLES = 48,
    MOST_STOPS = 2 * WEIR_MOST_DOORS + 4 * MOST_OBSTACLES,
    MOST_REMEMBERED = 4096,
};

struct weir_route_memory {
    GMutex lock;
    GHashTable *routes; // from the bytes of two weir_doors
};

// Calls `stops_at` with each closed box, tag and heading under `frame` that is near the area, until
// it returns true.
static bool any_obstacle(const weir_drawing *drawing, const weir_box *frame, weir_rect area,
                         bool (*stops_at)(weir_rect obstacle, void *data), void *data) {
    WEIR_EACH (const weir_id, child, frame->children) {
        const weir_box *box = &drawing->boxes.at[*child];
        WEIR_EACH (const weir_id, tag, box->tags)
            if (weir_rects_overlap(area, drawing->tags.at[*tag].rect) &&
                stops_at(drawing->tags.at[*tag].rect, data))
                return true;
        if (!weir_rects_overlap(area, box->rect))
            continue;
        weir_rect solid = box->open ? (weir_rect){box->rect.x, box->rect.y, box->heading_width,
                                                  WEIR_HEADING_HEIGHT - CLEARANCE}
                                    : box->rect;
        if ((weir_rects_overlap(area, solid) && stops_at(solid, data)) ||
            any_obstacle(drawing, box, area, stops_at, data))
            return true;
    }
    return false;
}

static bool always(G_GNUC_UNUSED weir_rect obstacle, G_GNUC_UNUSED void *data) {
    return true;
}

bool weir_drawing_is_clear(const weir_drawing *drawing, weir_rect rect) {
    return !any_obstacle(drawing, drawing->boxes.at, rect, always, NULL);
}

weir_doors weir_side_doors(weir_rect rect, double down) {
    return (weir_doors){
        {{{weir_rect_right(rect), rect.y + down}, {1, 0}}, {{rect.x, rect.y + down}, {-1, 0}}}};
}

typedef struct {
    weir_point at;
    const weir_door *door; // if it is a doorstep
    bool is_goal, settled;
    double cost, least_left;
    int32_t before;
} stop;

typedef struct {
    weir_doors from, to;
    weir_rect obstacles[MOST_OBSTACLES];
    int32_t obstacle_count;
    stop stops[MOST_STOPS];
    int32_t stop_count;
    weir_point a, b; // the piece that is being compared with the drawing
} search;

static double distance(weir_point a, weir_point b) {
    return sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));
}

// A doorstep may lie within a neighbour's clearance, and a line must still be able to leave it.
static bool runs_into(weir_point a, weir_point b, weir_rect obstacle) {
    weir_rect room = weir_rect_grown(obstacle, CLEARANCE - 0.5);
    weir_stretch inside;
    return weir_line_within(
        a, b, weir_rect_holds(room, a) || weir_rect_holds(room, b) ? obstacle : room, &inside);
}

static bool is_free(const search *s, weir_point a, weir_point b) {
    for (int32_t i = 0; i < s->obstacle_count; i++)
        if (runs_into(a, b, s->obstacles[i]))
            return false;
    return true;
}

static void add_doorsteps(search *s, const weir_doors *doors, bool is_goal) {
    for (const weir_door *door = doors->at; door < doors->at + WEIR_MOST_DOORS; door++)
        if (door->outwards.x != 0 || door->outwards.y != 0)
            s->stops[s->stop_count++] = (stop){{door->at.x + DOORSTEP * door->outwards.x,
                                                door->at.y + DOORSTEP * door->outwards.y},
                                               door,
                                               is_goal,
                                               .cost = is_goal ? INFINITY : 0};
}

static void list_stops(search *s) {
    s->stop_count = 0;
    add_doorsteps(s, &s->to, true);
    int32_t goals = s->stop_count;
    add_doorsteps(s, &s->from, false);
    for (int32_t i = 0; i < 4 * s->obstacle_count; i++) {
        weir_rect room = weir_rect_grown(s->obstacles[i / 4], CLEARANCE);
        s->stops[s->stop_count++] = (stop){
            {i & 1 ? weir_rect_right(room) : room.x, i & 2 ? weir_rect_bottom(room) : room.y},
            .cost = INFINITY};
    }
    for (stop *each = s->stops; each < s->stops + s->stop_count; each++) {
        each->before = WEIR_NONE;
        each->least_left = INFINITY;
        for (int32_t goal = 0; goal < goals; goal++)
            each->least_left = fmin(each->least_left, distance(each->at, s->stops[goal].at));
    }
}

// A* over the stops. Returns the goal that is reached, or WEIR_NONE.
static int32_t reach_goal(search *s) {
    for (;;) {
        stop *next = NULL;
        for (stop *each = s->stops; each < s->stops + s->stop_count; each++)
            if (!each->settled && isfinite(each->cost) &&
                (!next || each->cost + each->least_left < next->cost + next->least_left))
                next = each;
        if (!next || next->is_goal)
            return next ? (int32_t)(next - s->stops) : WEIR_NONE;
        next->settled = true;
        for (stop *each = s->stops; each < s->stops + s->stop_count; each++) {
            double cost = next->cost + distance(next->at, each->at) + BEND_COST;
            if (!each->settled && cost < each->cost && is_free(s, next->at, each->at)) {
                each->cost = cost;
                each->before = (int32_t)(next - s->stops);
            }
        }
    }
}

// Leaves `out` as it is if there is no way, or none with so few bends.
static bool find_way(search *s, weir_route *out) {
    list_stops(s);
    int32_t goal = reach_goal(s), count = 2;
    for (int32_t at = goal; at != WEIR_NONE; at = s->stops[at].before)
        count++;
    if (goal == WEIR_NONE || count > WEIR_MOST_ROUTE_POINTS)
        return false;
    out->count = count;
    out->at[--count] = s->stops[goal].door->at;
    for (int32_t at = goal; at != WEIR_NONE; at = s->stops[at].before) {
        out->at[--count] = s->stops[at].at;
        if (s->stops[at].before == WEIR_NONE)
            out->at[0] = s->stops[at].door->at;
    }
    return true;
}

static bool heed(weir_rect obstacle, void *data) {
    search *s = data;
    if (s->obstacle_count == MOST_OBSTACLES || !runs_into(s->a, s->b, obstacle))
        return false;
    s->obstacles[s->obstacle_count++] = obstacle;
    return true;
}

// Adds one obstacle for each piece that runs into any, and returns whether it added one.
static bool heed_obstacles(search *s, const weir_drawing *drawing, const weir_route *route) {
    int32_t known = s->obstacle_count;
    for (int32_t i = 1; i + 2 < route->count; i++) {
        s->a = route->at[i];
        s->b = route->at[i + 1];
        weir_rect area =
            weir_rect_union((weir_rect){s->a.x, s->a.y, 0, 0}, (weir_rect){s->b.x, s->b.y, 0, 0});
        if (is_free(s, s->a, s->b))
            any_obstacle(drawing, drawing->boxes.at, weir_rect_grown(area, CLEARANCE), heed, s);
    }
    return s->obstacle_count > known;
}

weir_route weir_route_across(weir_doors from, weir_doors to) {
    search s = {from, to};
    weir_route route = {0};
    find_way(&s, &route);
    return route;
}

static weir_route find_route(const weir_drawing *drawing, weir_doors from, weir_doors to) {
    search s = {from, to};
    weir_route route = {0};
    while (find_way(&s, &route) && heed_obstacles(&s, drawing, &route))
        continue;
    return route;
}

weir_route weir_route_around(const weir_drawing *drawing, weir_doors from, weir_doors to) {
    weir_route_memory *memory = drawing->routes;
    weir_doors ends[] = {from, to};
    g_autoptr(GBytes) key = g_bytes_new(ends, sizeof ends);
    g_mutex_lock(&memory->lock);
    const weir_route *known = g_hash_table_lookup(memory->routes, key);
    weir_route route = known ? *known : find_route(drawing, from, to);
    if (!known) {
        if (g_hash_table_size(memory->routes) == MOST_REMEMBERED)
            g_hash_table_remove_all(memory->routes);
        g_hash_table_insert(memory->routes, g_bytes_ref(key),
                            memcpy(g_new(weir_route, 1), &route, sizeof route));
    }
    g_mutex_unlock(&memory->lock);
    return route;
}

weir_route_memory *weir_route_memory_create(void) {
    weir_route_memory *memory = g_new(weir_route_memory, 1);
    g_mutex_init(&memory->lock);
    memory->routes =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    return memory;
}

void weir_route_memory_destroy(weir_route_memory *memory) {
    g_hash_table_unref(memory->routes);
    g_mutex_clear(&memory->lock);
    g_free(memory);
}
