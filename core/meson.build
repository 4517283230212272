subdir('ops')
subdir('plan')

core_sources = op_sources + plan_sources + files(
  'base/arena.c',
  'base/clock.c',
  'base/document.c',
  'base/error.c',
  'base/file.c',
  'base/finding.c',
  'base/hash.c',
  'base/map.c',
  'base/module.c',
  'base/text.c',
  'base/thread.c',
  'comm/launcher.c',
  'comm/mailbox.c',
  'comm/threads.c',
  'job/add.c',
  'job/arrange.c',
  'job/attrs.c',
  'job/copy.c',
  'job/digest.c',
  'job/element.c',
  'job/job.c',
  'job/meta.c',
  'job/micro.c',
  'job/piece.c',
  'job/placement.c',
  'passes/backward.c',
  'passes/boxing.c',
  'passes/buckets.c',
  'passes/builder.c',
  'passes/compile.c',
  'passes/fuse.c',
  'passes/heap.c',
  'passes/kernels.c',
  'passes/memory.c',
  'passes/micro_batches.c',
  'passes/optimizer.c',
  'passes/order.c',
  'passes/parallel.c',
  'passes/schedule.c',
  'passes/slices.c',
)
core_needs = [
  dependency('threads'),
  dependency('iconv'),
  cc.find_library('m'),
  cc.find_library('dl', required: false),
]

core_lib = static_library('weir-core', core_sources,
  c_args: ['-DWEIR_MODULE_DIR="@0@"'.format(module_dir)],
  link_whole: stats_lib,
  include_directories: [public_includes, root_includes],
  dependencies: core_needs,
)
core_dep = declare_dependency(
  link_with: core_lib,
  include_directories: [public_includes, root_includes],
  dependencies: core_needs,
)

subdir('proto')
subdir('comm')
subdir('runtime')
