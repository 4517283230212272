gui_dep = dependency('', required: false)
gui_wanted = get_option('gui').require(viz_dep.found(),
  error_message: 'the window needs the pictures option, with cairo and Pango',
)
gui_needs = [
  dependency('gtk4', version: '>=4.8', required: gui_wanted),
  dependency('libadwaita-1', version: '>=1.2', required: gui_wanted),
]
if not (gui_needs[0].found() and gui_needs[1].found())
  subdir_done()
endif

# Nothing newer than Debian 12 has may be used, and nothing deprecated since then warns.
gui_floor = []
foreach library, floor : {'GLIB': '2_74', 'GDK': '4_8', 'ADW': '1_2'}
  gui_floor += '-D@0@_VERSION_MIN_REQUIRED=@0@_VERSION_@1@'.format(library, floor)
  gui_floor += '-D@0@_VERSION_MAX_ALLOWED=@0@_VERSION_@1@'.format(library, floor)
endforeach

subdir('pages')

gui_lib = static_library('weir-window',
  files(
    'actions.c',
    'actions_graph.c',
    'actions_time.c',
    'application.c',
    'camera.c',
    'canvas.c',
    'canvas_input.c',
    'choosers.c',
    'commands.c',
    'describe_graph.c',
    'describe_job.c',
    'describe_meta.c',
    'describe_plan.c',
    'describe_source.c',
    'describe_values.c',
    'describe_why.c',
    'document.c',
    'easel.c',
    'evidence.c',
    'findings.c',
    'graph_page.c',
    'inspector.c',
    'lens_bar.c',
    'minimap.c',
    'page.c',
    'query.c',
    'recording.c',
    'samples.c',
    'scope_tree.c',
    'scrubber.c',
    'search_box.c',
    'setup_bar.c',
    'sheet.c',
    'shortcuts.c',
    'sources.c',
    'state.c',
    'state_cursor.c',
    'state_lens.c',
    'state_live.c',
    'state_open.c',
    'state_selection.c',
    'state_travel.c',
    'still.c',
    'transport.c',
    'welcome.c',
    'widgets.c',
    'window.c',
  ),
  page_sources,
  import('gnome').compile_resources('resources', 'data/weir.gresource.xml', source_dir: 'data'),
  c_args: gui_floor,
  dependencies: [viz_dep, gui_needs],
)
gui_dep = declare_dependency(
  link_whole: gui_lib,
  compile_args: gui_floor,
  dependencies: [api_dep, viz_dep, gui_needs],
)

weir_gui = executable('weir-gui', 'main.c', dependencies: gui_dep, install: true)
