#include "gui/easel.h"

#include "gui/widgets.h"
#include "viz/pen.h"

// A tile and the copies that GTK makes of it fit in the processor's cache.
enum {
    TILE_WIDTH = 256,
    TILE_HEIGHT = 128,
};

typedef struct {
    GdkRectangle area;
    cairo_surface_t *image; // NULL until it is first painted
    GskRenderNode *node;    // that shows the image
} tile;

typedef struct {
    void (*paint)(void *owner, cairo_t *cr);
    void *owner;
    int width, height, scale; // that these two are for:
    cairo_surface_t *image;
    GArray *tiles;
} WeirEaselPrivate;

G_DEFINE_TYPE_WITH_PRIVATE(WeirEasel, weir_easel, GTK_TYPE_DRAWING_AREA)

static cairo_surface_t *image_new(int width, int height, int scale) {
    cairo_surface_t *image =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, width * scale, height * scale);
    cairo_surface_set_device_scale(image, scale, scale);
    return image;
}

static uint32_t *row_of(cairo_surface_t *image, ptrdiff_t y) {
    return (uint32_t *)(cairo_image_surface_get_data(image) +
                        y * cairo_image_surface_get_stride(image));
}

static void clear_tile(gpointer data) {
    tile *part = data;
    g_clear_pointer(&part->node, gsk_render_node_unref);
    g_clear_pointer(&part->image, cairo_surface_destroy);
}

static void forget_pixels(WeirEaselPrivate *own) {
    g_clear_pointer(&own->image, cairo_surface_destroy);
    g_array_set_size(own->tiles, 0);
}

static void fit(WeirEaselPrivate *own, int width, int height, int scale) {
    if (own->image && own->width == width && own->height == height && own->scale == scale)
        return;
    forget_pixels(own);
    own->width = width;
    own->height = height;
    own->scale = scale;
    own->image = image_new(width, height, scale);
    for (int y = 0; y < height; y += TILE_HEIGHT)
        for (int x = 0; x < width; x += TILE_WIDTH) {
            tile part = {{x, y, MIN(TILE_WIDTH, width - x), MIN(TILE_HEIGHT, height - y)}};
            g_array_append_val(own->tiles, part);
        }
}

static bool is_current(const WeirEaselPrivate *own, const tile *part) {
    ptrdiff_t scale = own->scale;
    for (ptrdiff_t y = 0; part->node && y < part->area.height * scale; y++)
        if (memcmp(row_of(part->image, y),
                   row_of(own->image, part->area.y * scale + y) + part->area.x * scale,
                   (size_t)(part->area.width * scale) * sizeof(uint32_t)) != 0)
            return false;
    return part->node != NULL;
}

static void copy_image(cairo_t *cr, cairo_surface_t *image, double x, double y) {
    cairo_set_source_surface(cr, image, x, y);
    cairo_paint(cr);
    cairo_destroy(cr);
}

static void renew(const WeirEaselPrivate *own, tile *part) {
    GdkRectangle area = part->area;
    clear_tile(part);
    part->image = image_new(area.width, area.height, own->scale);
    if (cairo_surface_status(part->image))
        return;
    copy_image(cairo_create(part->image), own->image, -area.x, -area.y);
    part->node = gsk_cairo_node_new(
        &GRAPHENE_RECT_INIT((float)area.x, (float)area.y, (float)area.width, (float)area.height));
    copy_image(gsk_cairo_node_get_draw_context(part->node), part->image, area.x, area.y);
}

static void weir_easel_snapshot(GtkWidget *widget, GtkSnapshot *snapshot) {
    WeirEaselPrivate *own = weir_easel_get_instance_private(WEIR_EASEL(widget));
    fit(own, gtk_widget_get_width(widget), gtk_widget_get_height(widget),
        gtk_widget_get_scale_factor(widget));
    if (cairo_surface_status(own->image) || own->tiles->len == 0)
        return;
    cairo_t *cr = cairo_create(own->image);
    weir_pen_colour(cr, weir_palette_of(weir_is_dark())->ground);
    cairo_paint(cr);
    own->paint(own->owner, cr);
    cairo_destroy(cr);
    cairo_surface_flush(own->image);
    for (guint i = 0; i < own->tiles->len; i++) {
        tile *part = &g_array_index(own->tiles, tile, i);
        if (!is_current(own, part))
            renew(own, part);
        if (part->node)
            gtk_snapshot_append_node(snapshot, part->node);
    }
}

void weir_easel_set_up(WeirEasel *easel, const char *name, void (*paint)(void *owner, cairo_t *cr),
                       void *owner) {
    WeirEaselPrivate *own = weir_easel_get_instance_private(easel);
    own->paint = paint;
    own->owner = owner;
    g_object_set(weir_name(GTK_WIDGET(easel), name), "hexpand", TRUE, "vexpand", TRUE, "focusable",
                 TRUE, NULL);
}

static void weir_easel_unmap(GtkWidget *widget) {
    GTK_WIDGET_CLASS(weir_easel_parent_class)->unmap(widget);
    forget_pixels(weir_easel_get_instance_private(WEIR_EASEL(widget)));
}

static void weir_easel_finalize(GObject *object) {
    WeirEaselPrivate *own = weir_easel_get_instance_private(WEIR_EASEL(object));
    forget_pixels(own);
    g_array_unref(own->tiles);
    G_OBJECT_CLASS(weir_easel_parent_class)->finalize(object);
}

static void weir_easel_class_init(WeirEaselClass *klass) {
    G_OBJECT_CLASS(klass)->finalize = weir_easel_finalize;
    GTK_WIDGET_CLASS(klass)->snapshot = weir_easel_snapshot;
    GTK_WIDGET_CLASS(klass)->unmap = weir_easel_unmap;
    gtk_widget_class_set_accessible_role(GTK_WIDGET_CLASS(klass), GTK_ACCESSIBLE_ROLE_IMG);
}

static void weir_easel_init(WeirEasel *self) {
    WeirEaselPrivate *own = weir_easel_get_instance_private(self);
    own->tiles = g_array_new(FALSE, FALSE, sizeof(tile));
    g_array_set_clear_func(own->tiles, clear_tile);
    weir_redraw_with_theme(GTK_WIDGET(self));
}
