// The window's pages, and the commands that they bring.
#include "gui/commands.h"
#include "gui/page.h"

const weir_page_class *const weir_pages[WEIR_PAGE_COUNT] = {
    [WEIR_PAGE_JOB] = &weir_job_page,
    [WEIR_PAGE_PLAN] = &weir_plan_page,
};

const weir_command *const weir_page_commands[] = {
    NULL,
};
