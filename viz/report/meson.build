viz_report_sources = files(
  'html.c',
  'pictures.c',
  'report.c',
)
