#include "viz/report/html.h"

#include <glib.h>
#include <string.h>

#include "viz/type.h"

enum {
    LONGEST_TEXT = 100000,
};

static char *escaped(const char *text) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *raw = *line;
        g_autofree char *printable = weir_printable(raw, LONGEST_TEXT);
        *line = g_markup_escape_text(printable, -1);
    }
    return g_strjoinv("\n", lines);
}

static void write_element(weir_text *html, const char *tag, const char *markup) {
    weir_text_printf(html, "<%s>%s</%.*s>\n", tag, markup, (int)strcspn(tag, " "), tag);
}

void weir_html_element(weir_text *html, const char *tag, const char *text) {
    g_autofree char *markup = escaped(text ? text : "");
    if (*markup)
        write_element(html, tag, markup);
}

void weir_html_sentence(weir_text *html, const char *tag, const char *text) {
    g_autofree char *plain = escaped(text ? text : "");
    g_auto(GStrv) parts = g_strsplit(plain, "`", -1);
    bool balanced = g_strv_length(parts) % 2 == 1;
    g_autoptr(GString) markup = g_string_new(balanced ? NULL : plain);
    for (int i = 0; balanced && parts[i]; i++)
        g_string_append_printf(markup, i % 2 ? "<code>%s</code>" : "%s", parts[i]);
    if (markup->len > 0)
        write_element(html, tag, markup->str);
}

void weir_html_fact(weir_text *html, const char *term, const char *text) {
    if (!text || !*text)
        return;
    weir_html_element(html, "dt", term);
    weir_html_sentence(html, "dd", text);
}

void weir_html_svg(weir_text *html, const weir_text *svg, const char *description) {
    g_autofree char *data = g_base64_encode((const guchar *)svg->chars, svg->length);
    g_autofree char *alternative = escaped(description);
    weir_text_printf(html, "<img alt=\"%s\" src=\"data:image/svg+xml;base64,%s\"/>\n", alternative,
                     data);
}
