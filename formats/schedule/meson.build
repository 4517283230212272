schedule_sources = files('check.c', 'needs.c', 'schedule.c', 'table.c')
