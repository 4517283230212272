// A tensor's meta as it was compiled, beside the meta that was seen.
#include <inttypes.h>

#include "core/job/micro.h"
#include "gui/sheet.h"

enum {
    MOST_TABLES = 2,
};

typedef enum {
    DTYPE,
    SHAPE,
    HEADER,
    PLACEMENT,
    SBP,
    FIELD_COUNT,
} field;

typedef struct {
    weir_label at[FIELD_COUNT];
} fields;

static fields fields_of(const weir_meta *meta, const char *placement, const char *sbp) {
    return (fields){{
        [DTYPE] = weir_label_printf("%s", weir_dtype_name(meta->dtype)),
        [SHAPE] = weir_shape_label(meta),
        [HEADER] = meta->ndim < 0 ? weir_label_printf("?")
                                  : weir_label_printf("%d bytes", weir_header_bytes(meta)),
        [PLACEMENT] = weir_label_printf("%s", placement ? placement : "?"),
        [SBP] = weir_label_printf("%s", sbp ? sbp : "?"),
    }};
}

// What was recorded is one rank's piece of one micro-batch, so that is what it is compared with.
// `seen` may be NULL.
static fields compiled_fields(const weir_job *job, weir_id id, const weir_recorded_meta *seen) {
    const weir_value *value = &job->values.at[id];
    const weir_placement *placement = &job->placements.at[value->placement];
    int32_t index = seen ? weir_placement_index(placement, seen->rank) : WEIR_NONE;
    weir_meta meta = index == WEIR_NONE || !weir_meta_known(&value->meta)
                         ? value->meta
                         : weir_value_piece(job, id, value->placement, value->sbp, index).meta;
    return fields_of(&meta, weir_placement_label(placement).chars,
                     weir_sbp_label(value->sbp, placement->mesh_ndim).chars);
}

static bool differs(const weir_sheet *sheet, weir_id id, const weir_recorded_meta *seen) {
    fields compiled = compiled_fields(sheet->job, id, seen);
    fields actual = fields_of(&seen->meta, seen->placement, seen->sbp);
    for (int i = 0; i < FIELD_COUNT; i++)
        if (!g_str_equal(compiled.at[i].chars, actual.at[i].chars))
            return true;
    return seen->rejected;
}

static GtkWidget *put(GtkWidget *grid, int column, int row, const char *text, const char *classes) {
    GtkWidget *label = column ? weir_paragraph_new(text, classes) : weir_line_new(text, classes);
    gtk_widget_set_hexpand(label, column > 0);
    gtk_widget_set_valign(label, GTK_ALIGN_START);
    if (column == 0)
        gtk_label_set_ellipsize(GTK_LABEL(label), PANGO_ELLIPSIZE_NONE);
    gtk_grid_attach(GTK_GRID(grid), label, column, row, 1, 1);
    return label;
}

static void put_seen(GtkWidget *grid, int row, const char *compiled, const char *seen) {
    if (g_str_equal(compiled, seen))
        put(grid, 2, row, seen, "detail numeric");
    else
        put(grid, 2, row, weir_label_printf("≠\u00a0%s", seen).chars, "detail numeric differs");
}

// `seen` may be NULL.
static void add_table(weir_sheet *sheet, weir_id id, const weir_recorded_meta *seen) {
    static const char *const names[] = {"Dtype", "Shape", "Header", "Place", "SBP"};
    const weir_value *value = &sheet->job->values.at[id];
    const weir_placement *placement = &sheet->job->placements.at[value->placement];
    fields compiled = compiled_fields(sheet->job, id, seen);
    fields actual = seen ? fields_of(&seen->meta, seen->placement, seen->sbp) : compiled;
    GtkWidget *grid = g_object_new(GTK_TYPE_GRID, "column-spacing", 10, "row-spacing", 4, NULL);
    if (seen) {
        weir_label when = weir_label_printf("Step %" PRId64, sheet->step);
        if (sheet->plan->rank_count > 1)
            put(grid, 0, 0, weir_label_printf("Rank %d", seen->rank).chars, "caption-heading");
        put(grid, 1, 0, "Compiled", "caption-heading");
        put(grid, 2, 0,
            weir_label_printf("%s%s", when.chars,
                              seen->rejected  ? ", refused"
                              : seen->derived ? ", derived"
                                              : "")
                .chars,
            seen->rejected ? "caption-heading error" : "caption-heading");
    }
    for (int row = 0; row < FIELD_COUNT; row++) {
        if (row == SBP && placement->self &&
            g_str_equal(compiled.at[SBP].chars, actual.at[SBP].chars))
            continue;
        put(grid, 0, row + 1, names[row], "detail dim-label");
        put(grid, 1, row + 1, compiled.at[row].chars, "detail numeric");
        if (seen)
            put_seen(grid, row + 1, compiled.at[row].chars, actual.at[row].chars);
    }
    weir_sheet_add(sheet, weir_styled(grid, "fact metas"));
}

void weir_sheet_metas(weir_sheet *sheet, weir_id value, int32_t rank) {
    if (!weir_sheet_has_room(sheet))
        return;
    const weir_tensor_facts *facts = weir_evidence_of(sheet->evidence, value);
    weir_recorded_metas metas = facts ? facts->metas : (weir_recorded_metas){0};
    const weir_recorded_meta *usual = NULL;
    int32_t count = 0, tables = 0;
    // Pieces that differ from what was compiled; failing those, one stands for all.
    WEIR_EACH (const weir_recorded_meta, seen, metas) {
        if (rank >= 0 && seen->rank != rank)
            continue;
        count++;
        if (!differs(sheet, value, seen))
            usual = usual ? usual : seen;
        else if (tables++ < MOST_TABLES)
            add_table(sheet, value, seen);
    }
    if (tables == 0)
        add_table(sheet, value, usual);
    if (tables > 0 && count > 1)
        weir_sheet_note(sheet, weir_label_printf("%d of %d pieces differ", tables, count).chars);
    else if (count > 1)
        weir_sheet_note(sheet, weir_label_printf("all %d pieces are as compiled", count).chars);
    else if (count == 0 && facts)
        weir_sheet_note(sheet, weir_label_printf("not seen at step %" PRId64, sheet->step).chars);
}
