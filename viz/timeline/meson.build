viz_timeline_sources = files(
  'detail.c',
  'figure.c',
  'imported.c',
  'paint.c',
  'paint_margins.c',
  'paint_spans.c',
  'probe.c',
  'scene.c',
  'survey.c',
  'timeline.c',
  'view.c',
  'words.c',
)
