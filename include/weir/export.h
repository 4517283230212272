// Linkage, and the version of the library.
#ifndef WEIR_EXPORT_H
#define WEIR_EXPORT_H

#ifdef __cplusplus
#define WEIR_API extern "C" __attribute__((visibility("default")))
#else
#define WEIR_API __attribute__((visibility("default")))
#endif

#define WEIR_MUST_USE __attribute__((warn_unused_result))

// The version of the library that is loaded, as "major.minor.patch".
WEIR_API const char *weir_version(void);

#endif
