fault_harness_dep = declare_dependency(
  link_with: static_library('fault-harness', 'harness.c', '../common.c',
    c_args: sample_args,
    include_directories: [public_includes, root_includes],
  ),
  include_directories: root_includes,
  dependencies: [weir_dep, dependency('threads')],
)

fault_samples = []
foreach name : [
  'bounded_buffer',
  'collective_args',
  'collective_order',
  'dead_rank',
  'illegal_layout',
  'input_meta_drift',
  'layout_dependent_result',
  'lone_save',
  'non_finite_origin',
  'plan_divergence',
  'plan_memory',
  'replica_divergence',
  'skipped_collective',
  'straggler',
  'stuck_rank',
  'uneven_input',
]
  fault_samples += executable(name, name + '.c',
    c_args: sample_args,
    dependencies: fault_harness_dep,
    install: true,
    install_dir: sample_dir / 'faults',
    install_rpath: '$ORIGIN/../../../..' / get_option('libdir'),
  )
endforeach
