#include "viz/type.h"

#include <pango/pangocairo.h>

enum {
    WIDEST_LINE = 280,
    LONGEST_LINE = 200, // characters
    LONGEST_PARAGRAPH = 2000,
    MOST_CACHED = 4096,
};

struct weir_typesetter {
    PangoContext *context;
    PangoFontDescription *fonts[WEIR_FONT_COUNT];
    GHashTable *lines[WEIR_FONT_COUNT]; // from text to its PangoLayout
};

#ifdef __SANITIZE_ADDRESS__
// Fontconfig keeps its data behind offsets rather than pointers, so to the checker it looks lost.
// GLib makes a table of names as it is loaded, and abandons it on purpose when it outgrows it.
// libxml2, which reads GTK's icons, loses the state of a thread that ends after its own clean-up.
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libfontconfig.so\nleak:/ld-linux\nleak:xmlGetGlobalState\n";
}
#endif

char *weir_printable(const char *text, long limit) {
    GString *shown = g_string_new(NULL);
    for (; *text && limit > 0; limit--) {
        gunichar letter = g_utf8_get_char_validated(text, -1);
        bool valid = g_unichar_validate(letter);
        text = valid ? g_utf8_next_char(text) : text + 1;
        if (!valid || g_unichar_iscntrl(letter) || (letter & 0xfffe) == 0xfffe)
            letter = valid && g_unichar_isspace(letter) ? ' ' : 0xfffd;
        g_string_append_unichar(shown, letter);
    }
    if (*text)
        g_string_append(shown, "…");
    return g_string_free(shown, FALSE);
}

weir_typesetter *weir_typesetter_create(void) {
    static const char *const fonts[WEIR_FONT_COUNT] = {
        [WEIR_FONT_TITLE] = "Adwaita Sans,Cantarell,Sans Bold 13px",
        [WEIR_FONT_BODY] = "Adwaita Sans,Cantarell,Sans 12.5px",
        [WEIR_FONT_SMALL] = "Adwaita Sans,Cantarell,Sans 11.5px",
    };
    weir_typesetter *typesetter = g_new0(weir_typesetter, 1);
    typesetter->context = pango_font_map_create_context(pango_cairo_font_map_get_default());
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    pango_cairo_context_set_font_options(typesetter->context, options);
    cairo_font_options_destroy(options);
    pango_context_set_round_glyph_positions(typesetter->context, FALSE);
    for (int font = 0; font < WEIR_FONT_COUNT; font++) {
        typesetter->fonts[font] = pango_font_description_from_string(fonts[font]);
        typesetter->lines[font] =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_object_unref);
    }
    return typesetter;
}

void weir_typesetter_destroy(weir_typesetter *typesetter) {
    if (!typesetter)
        return;
    for (int font = 0; font < WEIR_FONT_COUNT; font++) {
        g_hash_table_unref(typesetter->lines[font]);
        pango_font_description_free(typesetter->fonts[font]);
    }
    g_object_unref(typesetter->context);
    g_free(typesetter);
}

static PangoLayout *new_layout(weir_typesetter *typesetter, weir_font font, const char *text,
                               long limit, double width) {
    PangoLayout *layout = pango_layout_new(typesetter->context);
    char *shown = weir_printable(text, limit);
    pango_layout_set_font_description(layout, typesetter->fonts[font]);
    // Digits of one width: extents are easier to read, and a count does not outgrow its tag.
    PangoAttrList *attributes = pango_attr_list_new();
    pango_attr_list_insert(attributes, pango_attr_font_features_new("tnum"));
    pango_attr_list_insert(attributes, pango_attr_insert_hyphens_new(FALSE));
    pango_layout_set_attributes(layout, attributes);
    pango_attr_list_unref(attributes);
    pango_layout_set_auto_dir(layout, FALSE);
    pango_layout_set_text(layout, shown, -1);
    pango_layout_set_width(layout, pango_units_from_double(width));
    g_free(shown);
    return layout;
}

static weir_rect extents(PangoLayout *layout) {
    int width = 0, height = 0;
    pango_layout_get_size(layout, &width, &height);
    return (weir_rect){0, 0, pango_units_to_double(width), pango_units_to_double(height)};
}

static PangoLayout *line_layout(weir_typesetter *typesetter, weir_font font, const char *text) {
    GHashTable *lines = typesetter->lines[font];
    PangoLayout *layout = g_hash_table_lookup(lines, text);
    if (layout)
        return layout;
    if (g_hash_table_size(lines) >= MOST_CACHED)
        g_hash_table_remove_all(lines);
    layout = new_layout(typesetter, font, text, LONGEST_LINE, WIDEST_LINE);
    pango_layout_set_single_paragraph_mode(layout, TRUE);
    pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_MIDDLE);
    g_hash_table_insert(lines, g_strdup(text), layout);
    return layout;
}

static void show(cairo_t *cr, PangoLayout *layout, double x, double y) {
    cairo_move_to(cr, x, y);
    pango_cairo_show_layout(cr, layout);
    cairo_new_path(cr);
}

double weir_type_width(weir_typesetter *typesetter, weir_font font, const char *text) {
    return extents(line_layout(typesetter, font, text)).width;
}

double weir_type_line(weir_typesetter *typesetter, cairo_t *cr, weir_font font, const char *text,
                      weir_point at) {
    PangoLayout *layout = line_layout(typesetter, font, text);
    // By the baseline, so that fonts of different sizes line up.
    double baseline = at.y + (font == WEIR_FONT_SMALL ? 4 : 4.5);
    show(cr, layout, at.x, baseline - pango_units_to_double(pango_layout_get_baseline(layout)));
    return extents(layout).width;
}

weir_rect weir_type_paragraph(weir_typesetter *typesetter, cairo_t *cr, weir_font font,
                              const char *text, weir_rect area) {
    PangoLayout *layout = new_layout(typesetter, font, text, LONGEST_PARAGRAPH, area.width);
    pango_layout_set_wrap(layout, PANGO_WRAP_WORD_CHAR);
    if (cr)
        show(cr, layout, area.x, area.y);
    weir_rect size = extents(layout);
    g_object_unref(layout);
    return (weir_rect){area.x, area.y, size.width, size.height};
}
