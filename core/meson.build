core_sources = files(
  'base/arena.c',
  'base/clock.c',
  'base/error.c',
  'base/file.c',
  'base/finding.c',
  'base/hash.c',
  'base/map.c',
  'base/module.c',
  'base/text.c',
  'job/add.c',
  'job/arrange.c',
  'job/attrs.c',
  'job/element.c',
  'job/job.c',
  'job/meta.c',
  'job/piece.c',
  'job/placement.c',
  'ops/elementwise.c',
  'ops/global.c',
  'ops/matrix.c',
  'ops/movement.c',
  'ops/normalization.c',
  'ops/op.c',
  'ops/ports.c',
  'ops/reduction.c',
  'ops/rules.c',
  'ops/signature.c',
  'ops/window.c',
  'plan/layout.c',
  'plan/link.c',
  'plan/machine.c',
  'plan/plan.c',
  'plan/reports.c',
)
core_needs = [
  dependency('threads'),
  cc.find_library('m'),
  cc.find_library('dl', required: false),
]

core_lib = static_library('weir-core', core_sources,
  c_args: ['-DWEIR_MODULE_DIR="@0@"'.format(module_dir)],
  include_directories: [public_includes, root_includes],
  dependencies: core_needs,
)
core_dep = declare_dependency(
  link_with: core_lib,
  include_directories: [public_includes, root_includes],
  dependencies: core_needs,
)

if fs.exists('proto/meson.build')
  subdir('proto')
endif
