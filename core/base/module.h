// Modules hold the code that needs an optional library, so that a missing one costs only its
// feature. Each has its own copy of the core, which keeps no global state.
#ifndef WEIR_CORE_BASE_MODULE_H
#define WEIR_CORE_BASE_MODULE_H

#include "core/base/error.h"

// Loads weir-NAME.so and finds the symbol in it. Looks in the folders of WEIR_MODULE_PATH, then
// relative to this code: in the installation, and in `build_folder` of a build tree. A module is
// never unloaded, since the libraries behind it keep threads of their own.
WEIR_MUST_USE weir_error *weir_module_load(const char *name, const char *build_folder,
                                           const char *symbol, const void **out);

#endif
