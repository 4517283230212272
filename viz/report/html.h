// Writes HTML in which whatever is given as text stays text.
#ifndef WEIR_VIZ_REPORT_HTML_H
#define WEIR_VIZ_REPORT_HTML_H

#include "core/base/text.h"

// `tag` is trusted, and may have attributes: "p class=note". An element with no text is left out.
void weir_html_element(weir_text *html, const char *tag, const char *text);
// The same for one of Weir's sentences, with the names that it has in `backquotes` as code.
void weir_html_sentence(weir_text *html, const char *tag, const char *text);
// A term and its definition, if it has one.
void weir_html_fact(weir_text *html, const char *term, const char *text);
// As an image, in which a browser runs nothing, and whose ids cannot clash with another's.
void weir_html_svg(weir_text *html, const weir_text *svg, const char *description);

#endif
