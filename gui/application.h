// The application: its command line and its choice of light or dark.
#ifndef WEIR_GUI_APPLICATION_H
#define WEIR_GUI_APPLICATION_H

#include <adwaita.h>

// Each start is a process of its own, so that one bad trace cannot take other windows with it.
AdwApplication *weir_application_new(void);

#endif
