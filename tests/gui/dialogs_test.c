#include "tests/gui/driver.h"

#ifdef __SANITIZE_ADDRESS__
// GTK's file chooser leaks the names that it completes, if a folder is listed while a path is
// typed. So this program, the only one to use the chooser, is not checked for leaks.
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "detect_leaks=0";
}
#endif

START_TEST(a_file_is_chosen_and_a_picture_exported) {
    const char *picture = scratch_path("out.dot");
    choose("win.open", source_path("tests/formats/onnx/data/tiny-dynamo.onnx"));
    SHOWS("layer1");
    choose("win.export", picture);
    EVENTUALLY(g_file_test(picture, G_FILE_TEST_EXISTS));
    act("win.about");
    SHOWS(weir_version());
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, start_window, close_window);
    tcase_add_test(tests, a_file_is_chosen_and_a_picture_exported);
}
