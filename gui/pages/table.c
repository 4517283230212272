// The window's pages, and the commands that they bring.
#include "gui/pages/parts.h"

const weir_page_class *const weir_pages[WEIR_PAGE_COUNT] = {
    [WEIR_PAGE_JOB] = &weir_job_page,           [WEIR_PAGE_PLAN] = &weir_plan_page,
    [WEIR_PAGE_TIMELINE] = &weir_timeline_page, [WEIR_PAGE_RANKS] = &weir_ranks_page,
    [WEIR_PAGE_COMPARE] = &weir_compare_page,   [WEIR_PAGE_SQL] = &weir_sql_page,
};

const weir_command *const weir_page_commands[] = {
    weir_timeline_commands, weir_ranks_commands,  weir_compare_commands,
    weir_sql_commands,      weir_report_commands, NULL,
};
