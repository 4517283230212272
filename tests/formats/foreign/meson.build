foreign_dep = declare_dependency(
  link_with: static_library('weir-foreign-fixture', 'fixture.c', '../flight/dumps.c',
    dependencies: [api_dep, formats_dep, test_support_dep],
  ),
  dependencies: [api_dep, formats_dep],
)
foreach name, source : {
  'pickle': '../pickle/pickle_test.c',
  'flight': '../flight/flight_test.c',
  'flight-rules': '../flight/rules_test.c',
  'flight-planted': '../flight/planted_test.c',
  'schedule': '../schedule/schedule_test.c',
  'oneflow': '../oneflow/oneflow_test.c',
}
  test_programs += {name: {'sources': files(source), 'dependencies': foreign_dep}}
endforeach
