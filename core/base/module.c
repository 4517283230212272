#include "core/base/module.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/file.h"

typedef WEIR_VEC(const char *) folder_list;

// The folder of the library or the program that this code is linked into.
static const char *own_folder(weir_arena *arena) {
    static const char anchor = 0;
    Dl_info info;
    struct link_map *object = NULL;
    bool in_library = dladdr1(&anchor, &info, (void **)&object, RTLD_DL_LINKMAP) && object &&
                      object->l_name[0] != '\0';
    char *path = realpath(in_library ? object->l_name : "/proc/self/exe", NULL);
    const char *folder = path ? weir_path_folder(arena, path) : NULL;
    free(path);
    return folder;
}

static weir_error *list_folders(weir_arena *arena, const char *build_folder, folder_list *folders) {
    const char *chosen = secure_getenv("WEIR_MODULE_PATH");
    char *rest = weir_arena_strdup(arena, chosen ? chosen : "");
    WEIR_NEED(rest);
    for (char *folder = strsep(&rest, ":"); folder; folder = strsep(&rest, ":"))
        if (*folder)
            WEIR_PUSH(arena, *folders, folder);
    const char *own = own_folder(arena);
    if (!own)
        return NULL;
    WEIR_PUSH(arena, *folders, weir_arena_printf(arena, "%s/weir", own));
    WEIR_PUSH(arena, *folders, weir_arena_printf(arena, "%s/../%s", own, WEIR_MODULE_DIR));
    WEIR_PUSH(arena, *folders, weir_arena_printf(arena, "%s/../%s", own, build_folder));
    return NULL;
}

static weir_error *load(weir_arena *arena, const char *name, const char *build_folder,
                        const char *symbol, const void **out) {
    folder_list folders = {0};
    WEIR_TRY(list_folders(arena, build_folder, &folders));
    WEIR_EACH (const char *, folder, folders) {
        WEIR_NEED(*folder);
        const char *path = weir_arena_printf(arena, "%s/weir-%s.so", *folder, name);
        WEIR_NEED(path);
        if (access(path, F_OK) != 0)
            continue;
        void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        *out = module ? dlsym(module, symbol) : NULL;
        if (!*out)
            return weir_fail(WEIR_UNSUPPORTED, "the %s module cannot be loaded: %s", name,
                             dlerror());
        return NULL;
    }
    return weir_fail(WEIR_UNSUPPORTED, "this build of Weir has no %s module (weir-%s.so)", name,
                     name);
}

weir_error *weir_module_load(const char *name, const char *build_folder, const char *symbol,
                             const void **out) {
    weir_arena arena = {0};
    weir_error *error = load(&arena, name, build_folder, symbol, out);
    weir_arena_free(&arena);
    return error;
}
