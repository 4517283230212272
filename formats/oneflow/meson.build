oneflow_schema = custom_target('oneflow-schema',
  input: 'oneflow.proto',
  output: ['oneflow.pb-c.c', 'oneflow.pb-c.h'],
  command: compile_schema,
)
oneflow_schema_dep = declare_dependency(
  sources: oneflow_schema[1],
  link_with: static_library('weir-oneflow-schema', oneflow_schema, kwargs: generated_code),
)

oneflow_sources = files('actors.c', 'meanings.c', 'oneflow.c', 'ops.c', 'plan.c')
