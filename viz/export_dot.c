#include "viz/export.h"

#include <glib.h>
#include <inttypes.h>

#include "viz/type.h"

enum {
    LONGEST_TEXT = 400,
};

// For use between double quotes. Graphviz reads escapes and entities there, so neither gets
// through.
static void write_text(weir_text *out, const char *before, const char *text) {
    char *shown = weir_printable(text, LONGEST_TEXT);
    weir_text_printf(out, "%s", *shown ? before : "");
    for (const char *at = shown; *at; at++) {
        if (*at == '"' || *at == '\\')
            weir_text_append(out, "\\", 1);
        weir_text_append(out, *at == '&' ? "&amp;" : at, *at == '&' ? 5 : 1);
    }
    g_free(shown);
}

static void write_closed(const weir_export_params *params, weir_id id, weir_text *out) {
    const weir_palette *palette = params->palette;
    const weir_fold *fold = params->drawing->fold;
    weir_id item = params->drawing->boxes.at[id].item;
    weir_colour hue = palette->wire;
    weir_text_printf(out, "n%d [label=\"", id);
    write_text(out, "", fold->items.at[item].title);
    write_text(out, "\\n", fold->items.at[item].caption);
    if (fold->items.at[item].kind == WEIR_ITEM_NODE) {
        hue = palette->looks[fold->diagram->nodes.at[item].look];
        WEIR_EACH (const char *const, line, fold->diagram->nodes.at[item].lines)
            write_text(out, "\\n", *line);
    }
    weir_task_state state;
    if (params->overlay->has_state && weir_tally_state(&params->overlay->tallies[item], &state))
        weir_text_printf(out, "\\n(%s)", weir_state_name(state));
    bool marked = params->overlay->item_marks[item] != 0;
    weir_text_printf(out, "\", fillcolor=\"#%06x\", color=\"#%06x\"%s];\n",
                     weir_mix(palette->card, hue, palette->tint), marked ? palette->alarm : hue,
                     marked ? ", penwidth=3" : "");
}

static void write_children(const weir_export_params *params, weir_id parent, weir_text *out) {
    WEIR_EACH (const weir_id, id, params->drawing->boxes.at[parent].children) {
        const weir_box *box = &params->drawing->boxes.at[*id];
        if (!box->open) {
            write_closed(params, *id, out);
            continue;
        }
        weir_text_printf(out, "subgraph cluster_%d {\nlabel=\"", *id);
        write_text(out, "", params->drawing->fold->items.at[box->item].title);
        weir_text_printf(out, "\";\n");
        write_children(params, *id, out);
        weir_text_printf(out, "}\n");
    }
}

static void write_edge(const weir_export_params *params, weir_id tag_id, weir_label target,
                       weir_text *out) {
    static const char *const styles[] = {
        [WEIR_WIRE_DATA] = "solid", [WEIR_WIRE_CONTROL] = "dotted", [WEIR_WIRE_QUEUE] = "dashed"};
    const weir_tag *tag = &params->drawing->tags.at[tag_id];
    weir_id id = tag->wires.at[0];
    const weir_wire *wire = &params->drawing->fold->diagram->wires.at[id];
    weir_text_printf(out, "n%d -> %s [label=\" ", tag->box, target.chars);
    write_text(out, "", tag->label);
    if (tag->wires.count == 1 && wire->slots > 0 && params->overlay->has_state)
        weir_text_printf(out, " (%" PRId64 "/%d)", params->overlay->slots_in_use[id], wire->slots);
    weir_text_printf(out, "\", style=%s, color=\"#%06x\"];\n", styles[wire->kind],
                     params->overlay->wire_marks[id] ? params->palette->alarm
                                                     : params->palette->wire);
}

void weir_write_dot(const weir_export_params *params, weir_text *out) {
    const weir_drawing *drawing = params->drawing;
    const weir_palette *palette = params->palette;
    weir_text_printf(out, "digraph weir {\ngraph [label=\"");
    write_text(out, "", params->title);
    if (params->overlay->finding)
        write_text(out, "\\n", params->overlay->finding->summary);
    weir_text_printf(out,
                     "\", labelloc=t, style=rounded, fontname=Sans, bgcolor=\"#%06x\", "
                     "color=\"#%06x\", fontcolor=\"#%06x\"];\n"
                     "node [shape=box, style=\"rounded,filled\", fontname=Sans, fontsize=11, "
                     "fontcolor=\"#%06x\"];\n"
                     "edge [fontname=Sans, fontsize=9, fontcolor=\"#%06x\"];\n",
                     palette->ground, palette->wire, palette->text, palette->text,
                     palette->dim_text);
    write_children(params, 0, out);
    WEIR_EACH (const weir_flow, flow, drawing->flows)
        write_edge(params, flow->tag, weir_label_printf("n%d", flow->target), out);
    for (weir_id id = 0; id < drawing->tags.count; id++) {
        const weir_wire *wire = &drawing->fold->diagram->wires.at[drawing->tags.at[id].wires.at[0]];
        if (wire->to.count > 0)
            continue;
        weir_text_printf(out, "unread%d [shape=point];\n", id);
        write_edge(params, id, weir_label_printf("unread%d", id), out);
    }
    WEIR_EACH (const weir_bridge, bridge, drawing->bridges)
        weir_text_printf(out, "n%d -> n%d [dir=none, penwidth=2, color=\"#%06x\"];\n",
                         bridge->first, bridge->second, palette->looks[WEIR_LOOK_BOXING]);
    weir_text_printf(out, "}\n");
}
