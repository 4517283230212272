#include "tests/gui/driver.h"

#include "gui/application.h"

enum {
    MOST_TRIES = 3000,
    TRY_MS = 10,
    LAST_TRIES = 20,
};

static AdwApplication *application;
static WeirWindow *the_window;

WeirWindow *window(void) {
    return the_window;
}

WeirState *state(void) {
    return weir_window_state(the_window);
}

const weir_drawing *drawing(void) {
    const weir_drawing *current = weir_canvas_drawing(weir_window_canvas(the_window));
    REQUIRE(current);
    return current;
}

static void raise_flag(gpointer flag) {
    *(bool *)flag = true;
}

static void run_briefly(void) {
    bool over = false;
    g_timeout_add_once(TRY_MS, raise_flag, &over);
    while (!over)
        g_main_context_iteration(NULL, TRUE);
}

void keep_waiting(const char *file, int line, const char *condition, int tries) {
    if (tries == MOST_TRIES)
        fail_at(file, line, "never true: %s\nThe window shows:\n%.3000s", condition, shown());
    run_briefly();
}

void settle(void) {
    while (weir_window_is_busy(the_window))
        run_briefly();
    GdkFrameClock *clock = gtk_widget_get_frame_clock(GTK_WIDGET(the_window));
    // The first frame may only lead to more work.
    for (int frame = 0; frame < 2; frame++) {
        bool painted = false;
        gulong handler =
            g_signal_connect_swapped(clock, "after-paint", G_CALLBACK(raise_flag), &painted);
        gdk_frame_clock_request_phase(clock, GDK_FRAME_CLOCK_PHASE_PAINT);
        while (!painted)
            g_main_context_iteration(NULL, TRUE);
        g_signal_handler_disconnect(clock, handler);
    }
}

WEIR_PRINTF(1, 2) static void xdotool(const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *arguments = g_strdup_vprintf(format, values);
    va_end(values);
    g_autofree char *command = g_strconcat("xdotool ", arguments, NULL);
    int status = 0;
    REQUIRE(g_spawn_command_line_sync(command, NULL, NULL, &status, NULL) && status == 0);
}

// In place of libadwaita's own, whose toasts could fade before a slow machine has read them.
AdwToast *adw_toast_new(const char *title) {
    return g_object_new(ADW_TYPE_TOAST, "title", title, "timeout", 0, NULL);
}

void start_window(void) {
    g_log_set_always_fatal(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
    g_set_prgname("weir-gui"); // as g_application_run would
    application = weir_application_new();
    REQUIRE(g_application_register(G_APPLICATION(application), NULL, NULL));
    g_object_set(gtk_settings_get_default(), "gtk-enable-animations", FALSE,
                 "gtk-double-click-time", G_MAXINT, NULL);
    the_window = weir_window_new(GTK_APPLICATION(application));
    gtk_window_set_default_size(GTK_WINDOW(the_window), 1280, 720);
    gtk_window_present(GTK_WINDOW(the_window));
    EVENTUALLY(gtk_widget_get_mapped(GTK_WIDGET(the_window)));
    // With no window manager the window is at the origin, and keys go to what the pointer is over.
    xdotool("mousemove 500 20");
}

void close_window(void) {
    if (!the_window)
        return;
    g_object_add_weak_pointer(G_OBJECT(the_window), (gpointer *)&the_window);
    gtk_window_destroy(GTK_WINDOW(the_window));
    for (int tries = 0; the_window; tries++) {
        REQUIRE(tries < MOST_TRIES);
        run_briefly();
    }
    // Cancelled work still reports back, to a window that is gone.
    for (int i = 0; i < LAST_TRIES; i++)
        run_briefly();
    g_clear_object(&application);
}

void open_file(const char *path) {
    weir_window_open(the_window, path);
    EVENTUALLY(!strstr(shown(), "Opening…"));
}

void act(const char *action) {
    g_autofree char *name = NULL;
    g_autoptr(GVariant) target = NULL;
    REQUIRE(g_action_parse_detailed_name(action, &name, &target, NULL));
    REQUIRE(gtk_widget_activate_action_variant(GTK_WIDGET(the_window), name, target));
    settle();
}

void press(const char *keys) {
    xdotool("key %s", keys);
}

void type(const char *text) {
    g_autofree char *quoted = g_shell_quote(text);
    xdotool("type --delay 0 %s", quoted);
}

void choose(const char *action, const char *path) {
    act(action);
    SHOWS("Cancel");
    xdotool("mousemove 300 20 key ctrl+l ctrl+a");
    type(path);
    press("Return");
    EVENTUALLY(!strstr(shown(), "Cancel"));
}

void click(weir_point at, const char *options) {
    xdotool("mousemove %d %d click %s", (int)at.x, (int)at.y, options);
}

void drag(weir_point from, weir_point to) {
    xdotool("mousemove %d %d mousedown 1 mousemove %d %d mouseup 1", (int)from.x, (int)from.y,
            (int)to.x, (int)to.y);
}

weir_point in_window(GtkWidget *widget, weir_point at) {
    double x = 0, y = 0;
    graphene_point_t moved;
    REQUIRE(gtk_widget_compute_point(widget, GTK_WIDGET(the_window),
                                     &GRAPHENE_POINT_INIT((float)at.x, (float)at.y), &moved));
    gtk_native_get_surface_transform(GTK_NATIVE(the_window), &x, &y);
    return (weir_point){moved.x + x, moved.y + y};
}

weir_point place_of(weir_pick pick) {
    WeirCanvas *canvas = weir_window_canvas(the_window);
    weir_camera camera = weir_canvas_camera(canvas);
    weir_rect rect;
    REQUIRE(weir_drawing_locate(drawing(), pick, &rect));
    REQUIRE(weir_rect_holds(weir_camera_view(camera), weir_rect_centre(rect)));
    return in_window(GTK_WIDGET(canvas), weir_rect_centre(weir_camera_to_canvas(camera, rect)));
}

static void gather_labels(GtkWidget *widget, GPtrArray *labels) {
    if (GTK_IS_LABEL(widget))
        g_ptr_array_add(labels, widget);
    for (GtkWidget *child = gtk_widget_get_first_child(widget); child;
         child = gtk_widget_get_next_sibling(child))
        if (gtk_widget_get_mapped(child))
            gather_labels(child, labels);
}

static GPtrArray *labels_on_show(void) {
    GPtrArray *labels = g_ptr_array_new();
    GListModel *windows = gtk_window_get_toplevels();
    for (guint i = 0; i < g_list_model_get_n_items(windows); i++) {
        g_autoptr(GtkWidget) top = g_list_model_get_item(windows, i);
        gather_labels(top, labels);
    }
    return labels;
}

weir_point place_of_label(const char *text) {
    g_autoptr(GPtrArray) labels = labels_on_show();
    for (guint i = 0; i < labels->len; i++)
        if (g_str_equal(gtk_label_get_text(labels->pdata[i]), text))
            return in_window(labels->pdata[i], (weir_point){8, 8});
    fail_at(__FILE__, __LINE__, "no label says %s", text);
}

void set_choice(const char *label, guint index) {
    g_autoptr(GPtrArray) labels = labels_on_show();
    for (guint i = 0; i < labels->len; i++)
        if (g_str_equal(gtk_label_get_label(labels->pdata[i]), label)) {
            gtk_drop_down_set_selected(
                GTK_DROP_DOWN(gtk_label_get_mnemonic_widget(labels->pdata[i])), index);
            return;
        }
    fail_at(__FILE__, __LINE__, "no label says %s", label);
}

const char *shown(void) {
    g_autoptr(GPtrArray) labels = labels_on_show();
    weir_text text = {0};
    for (guint i = 0; i < labels->len; i++)
        weir_text_printf(&text, "%s\n", gtk_label_get_text(labels->pdata[i]));
    return weir_text_finish(&text, test_arena());
}

weir_pick titled(const char *title) {
    const weir_fold *fold = &weir_state_picture(state())->fold;
    for (int32_t i = 1; i < fold->order.count; i++)
        if (g_str_equal(fold->items.at[fold->order.at[i]].title, title))
            return (weir_pick){fold->order.at[i], WEIR_NONE};
    fail_at(__FILE__, __LINE__, "nothing is titled %s", title);
}

bool is_open(const char *title) {
    return drawing()->boxes.at[drawing()->box_of[titled(title).item]].open;
}

const char *selected(void) {
    weir_id item = state()->selection[state()->view].item;
    return item == WEIR_NONE ? "" : weir_state_picture(state())->fold.items.at[item].title;
}

int32_t canvas_pixels(uint32_t colour) {
    GtkWidget *canvas = GTK_WIDGET(weir_window_canvas(the_window));
    int width = gtk_widget_get_width(canvas), height = gtk_widget_get_height(canvas);
    g_autoptr(GdkPaintable) paintable = gtk_widget_paintable_new(canvas);
    settle();
    GtkSnapshot *snapshot = gtk_snapshot_new();
    gdk_paintable_snapshot(paintable, snapshot, width, height);
    g_autoptr(GskRenderNode) node = gtk_snapshot_free_to_node(snapshot);
    REQUIRE(node);
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    cairo_t *cr = cairo_create(image);
    gsk_render_node_draw(node, cr);
    cairo_destroy(cr);
    cairo_surface_flush(image);
    const uint32_t *pixels = (const uint32_t *)cairo_image_surface_get_data(image);
    int32_t count = 0;
    for (int i = 0; i < width * height; i++)
        count += (pixels[i] & 0xffffff) == colour;
    cairo_surface_destroy(image);
    return count;
}
