page_sources = files(
  'table.c',
)
