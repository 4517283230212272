viz_needs = [
  dependency('cairo', version: '>=1.16', required: get_option('pictures')),
  dependency('pangocairo', version: '>=1.44', required: get_option('pictures')),
]
# Graphviz is a program that is found at run time; without it the layout is a simpler one.
viz_dep = dependency('', required: false)
if not (viz_needs[0].found() and viz_needs[1].found())
  subdir_done()
endif

subdir('ranks')
subdir('report')
subdir('timeline')

viz_lib = static_library('weir-viz',
  viz_ranks_sources,
  viz_report_sources,
  viz_timeline_sources,
  files(
    'arrange.c',
    'child.c',
    'diagram.c',
    'diagram_job.c',
    'diagram_plan.c',
    'drawing.c',
    'export.c',
    'export_dot.c',
    'figure.c',
    'fold.c',
    'ink.c',
    'layers.c',
    'lens.c',
    'measures.c',
    'metrics.c',
    'overlay.c',
    'paint.c',
    'paint_boxes.c',
    'paint_lens.c',
    'paint_marks.c',
    'palette.c',
    'pen.c',
    'plots.c',
    'picture.c',
    'pixels.c',
    'place.c',
    'route.c',
    'search.c',
    'tensor_facts.c',
    'type.c',
    'unfold.c',
  ),
  dependencies: [analysis_dep, viz_needs],
)
viz_dep = declare_dependency(
  link_with: viz_lib,
  compile_args: '-DWEIR_HAS_PICTURES',
  dependencies: [analysis_dep, viz_needs],
)
