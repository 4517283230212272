// The fold as a tree. A group is open here exactly when it is open in the graph.
#include "gui/panes.h"
#include "gui/widgets.h"

enum {
    // Scrolling and opening rows take GTK longer than a frame. So beside a page that is not a graph
    // the tree waits until the selection has rested.
    REST_MS = 120,
};

typedef struct {
    WeirState *state;
    GtkWidget *list;
    GtkSingleSelection *selection;
    GtkTreeListModel *rows; // NULL with no picture
    const weir_picture *picture;
    bool following; // the rows are being changed to match the state
    bool stale;     // groups have opened or closed since they last were
    guint follower;
} scope_tree;

static weir_id item_of_object(gpointer object) {
    return GPOINTER_TO_INT(g_object_get_data(object, "weir-item"));
}

static weir_id item_of_row(GtkTreeListRow *row) {
    g_autoptr(GObject) object = gtk_tree_list_row_get_item(row);
    return item_of_object(object);
}

static GListModel *children_of(const scope_tree *tree, weir_id item) {
    GListStore *store = g_list_store_new(G_TYPE_OBJECT);
    WEIR_EACH (const weir_id, child, tree->picture->fold.items.at[item].children) {
        g_autoptr(GObject) object = g_object_new(G_TYPE_OBJECT, NULL);
        g_object_set_data(object, "weir-item", GINT_TO_POINTER(*child));
        g_list_store_append(store, object);
    }
    return G_LIST_MODEL(store);
}

static GListModel *expand_row(gpointer object, gpointer data) {
    const scope_tree *tree = data;
    weir_id item = item_of_object(object);
    return item < tree->picture->diagram.nodes.count ? NULL : children_of(tree, item);
}

static void set_up_row(G_GNUC_UNUSED scope_tree *tree, GtkListItem *cell) {
    GtkWidget *expander = gtk_tree_expander_new();
    GtkWidget *box = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 6, "");
    weir_append(box, weir_swatch_new(WEIR_LOOK_OPAQUE));
    weir_append(box, weir_line_new("", ""));
    g_object_set(weir_append(box, weir_line_new("", "caption dim-label numeric")), "hexpand", TRUE,
                 "xalign", 1.0, NULL);
    gtk_tree_expander_set_child(GTK_TREE_EXPANDER(expander), box);
    gtk_list_item_set_child(cell, expander);
}

static void bind_row(scope_tree *tree, GtkListItem *cell) {
    GtkTreeExpander *expander = GTK_TREE_EXPANDER(gtk_list_item_get_child(cell));
    GtkTreeListRow *row = gtk_list_item_get_item(cell);
    weir_id id = item_of_row(row);
    const weir_item *item = &tree->picture->fold.items.at[id];
    GtkWidget *swatch = gtk_widget_get_first_child(gtk_tree_expander_get_child(expander));
    GtkWidget *title = gtk_widget_get_next_sibling(swatch);
    gtk_tree_expander_set_list_row(expander, row);
    gtk_widget_set_visible(swatch, item->kind == WEIR_ITEM_NODE);
    if (item->kind == WEIR_ITEM_NODE)
        weir_swatch_set_look(swatch, tree->picture->diagram.nodes.at[id].look);
    weir_label_show(title, item->title);
    weir_label_show(gtk_widget_get_next_sibling(title), item->caption);
}

static void unbind_row(G_GNUC_UNUSED scope_tree *tree, GtkListItem *cell) {
    gtk_tree_expander_set_list_row(GTK_TREE_EXPANDER(gtk_list_item_get_child(cell)), NULL);
}

// How many rows the item takes, with all that is open inside it.
static guint rows_of(const weir_picture *picture, weir_id item) {
    guint count = 1;
    if (item >= picture->diagram.nodes.count && picture->open[item])
        WEIR_EACH (const weir_id, child, picture->fold.items.at[item].children)
            count += rows_of(picture, *child);
    return count;
}

static guint row_of_item(const weir_picture *picture, weir_id item) {
    guint after = 0;
    for (; item != WEIR_NONE && item != picture->fold.root;
         item = picture->fold.items.at[item].parent) {
        weir_id parent = picture->fold.items.at[item].parent;
        if (parent == WEIR_NONE || (parent != picture->fold.root && !picture->open[parent]))
            return GTK_INVALID_LIST_POSITION;
        const weir_ids *siblings = &picture->fold.items.at[parent].children;
        int32_t i = 0;
        for (; i < siblings->count && siblings->at[i] != item; i++)
            after += rows_of(picture, siblings->at[i]);
        if (i == siblings->count)
            return GTK_INVALID_LIST_POSITION;
        after++;
    }
    return after > 0 ? after - 1 : GTK_INVALID_LIST_POSITION;
}

static gboolean follow_state(gpointer data) {
    scope_tree *tree = data;
    tree->follower = 0;
    if (!tree->rows)
        return G_SOURCE_REMOVE;
    // Scrolling to a row goes wrong until the list has a size.
    if (gtk_widget_get_mapped(tree->list) && gtk_widget_get_height(tree->list) == 0) {
        tree->follower = g_timeout_add(10, follow_state, tree);
        return G_SOURCE_REMOVE;
    }
    tree->following = true;
    for (guint i = 0; tree->stale && i < g_list_model_get_n_items(G_LIST_MODEL(tree->rows)); i++) {
        g_autoptr(GtkTreeListRow) row = gtk_tree_list_model_get_row(tree->rows, i);
        gtk_tree_list_row_set_expanded(row, tree->picture->open[item_of_row(row)]);
    }
    tree->stale = false;
    guint selected = row_of_item(tree->picture, tree->state->selection[tree->state->view].item);
    if (selected != gtk_single_selection_get_selected(tree->selection)) {
        gtk_single_selection_set_selected(tree->selection, selected);
        if (selected != GTK_INVALID_LIST_POSITION)
            gtk_widget_activate_action(tree->list, "list.scroll-to-item", "u", selected);
    }
    tree->following = false;
    return G_SOURCE_REMOVE;
}

// Rows come and go just below the one that the user opened or closed.
static void on_rows_changed(scope_tree *tree, guint position) {
    if (tree->following || position == 0)
        return;
    g_autoptr(GtkTreeListRow) row = gtk_tree_list_model_get_row(tree->rows, position - 1);
    weir_state_set_open(tree->state, item_of_row(row), gtk_tree_list_row_get_expanded(row));
}

static void on_selected(scope_tree *tree) {
    GtkTreeListRow *row = gtk_single_selection_get_selected_item(tree->selection);
    if (!tree->following && row &&
        item_of_row(row) != tree->state->selection[tree->state->view].item)
        weir_state_point_at(tree->state, tree->state->view,
                            (weir_pick){item_of_row(row), WEIR_NONE});
}

static void on_activated(scope_tree *tree, guint position) {
    g_autoptr(GtkTreeListRow) row = gtk_tree_list_model_get_row(tree->rows, position);
    weir_state_set_open(tree->state, item_of_row(row), !gtk_tree_list_row_get_expanded(row));
}

static void show_picture(scope_tree *tree, const weir_picture *picture) {
    tree->following = true;
    gtk_single_selection_set_model(tree->selection, NULL);
    if (tree->rows)
        g_signal_handlers_disconnect_by_data(tree->rows, tree);
    g_clear_object(&tree->rows);
    tree->picture = picture;
    tree->stale = true;
    if (picture) {
        tree->rows = gtk_tree_list_model_new(children_of(tree, picture->fold.root), FALSE, FALSE,
                                             expand_row, tree, NULL);
        gtk_single_selection_set_model(tree->selection, G_LIST_MODEL(tree->rows));
        g_signal_connect_swapped(tree->rows, "items-changed", G_CALLBACK(on_rows_changed), tree);
    }
    tree->following = false;
}

static void on_state_changed(GtkWidget *stack, guint changes) {
    scope_tree *tree = g_object_get_data(G_OBJECT(stack), "weir-tree");
    if (changes & (WEIR_CHANGED_PICTURE | WEIR_CHANGED_VIEW)) {
        show_picture(tree, weir_state_picture(tree->state));
        gtk_stack_set_visible_child_name(GTK_STACK(stack), tree->rows ? "tree" : "none");
    }
    tree->stale |= (changes & WEIR_CHANGED_FOLDS) != 0;
    if (!(changes & (WEIR_CHANGED_FOLDS | WEIR_CHANGED_SELECTION)))
        return;
    // Never at once, since the change may have come from within the model.
    bool is_aside = !weir_page_is_graph(tree->state->page) && !(changes & WEIR_CHANGED_PICTURE);
    g_clear_handle_id(&tree->follower, g_source_remove);
    tree->follower = is_aside ? g_timeout_add(REST_MS, follow_state, tree)
                              : g_idle_add_full(G_PRIORITY_HIGH_IDLE, follow_state, tree, NULL);
}

static void free_tree(gpointer data) {
    scope_tree *tree = data;
    g_clear_handle_id(&tree->follower, g_source_remove);
    show_picture(tree, NULL);
    g_signal_handlers_disconnect_by_data(tree->selection, tree);
    g_object_unref(tree->selection);
    g_free(tree);
}

GtkWidget *weir_scope_tree_new(WeirState *state) {
    scope_tree *tree = g_new0(scope_tree, 1);
    tree->state = state;
    tree->selection =
        g_object_new(GTK_TYPE_SINGLE_SELECTION, "autoselect", FALSE, "can-unselect", TRUE, NULL);
    GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
    g_signal_connect_swapped(factory, "setup", G_CALLBACK(set_up_row), tree);
    g_signal_connect_swapped(factory, "bind", G_CALLBACK(bind_row), tree);
    g_signal_connect_swapped(factory, "unbind", G_CALLBACK(unbind_row), tree);
    tree->list = gtk_list_view_new(GTK_SELECTION_MODEL(g_object_ref(tree->selection)), factory);
    weir_styled(tree->list, "navigation-sidebar scopes");
    gtk_accessible_update_property(GTK_ACCESSIBLE(tree->list), GTK_ACCESSIBLE_PROPERTY_LABEL,
                                   "Scopes", -1);
    g_signal_connect_swapped(tree->selection, "selection-changed", G_CALLBACK(on_selected), tree);
    g_signal_connect_swapped(tree->list, "activate", G_CALLBACK(on_activated), tree);

    GtkWidget *stack = g_object_new(GTK_TYPE_STACK, "vexpand", TRUE, "height-request", 100, NULL);
    gtk_stack_add_named(GTK_STACK(stack),
                        g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", tree->list, NULL), "tree");
    gtk_stack_add_named(GTK_STACK(stack),
                        weir_paragraph_new("This view has no graph", "dim-label hint"), "none");
    g_object_set_data_full(G_OBJECT(stack), "weir-tree", tree, free_tree);
    weir_follow_state(stack, state, G_CALLBACK(on_state_changed));
    return stack;
}
