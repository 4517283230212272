sample_schema = custom_target('sample-schema',
  input: 'sample.proto',
  output: ['sample.pb-c.c', 'sample.pb-c.h'],
  command: compile_schema,
)
sample_schema_dep = declare_dependency(
  sources: sample_schema[1],
  link_with: static_library('sample-schema', sample_schema, kwargs: generated_code),
)

test_programs += {
  'proto-message': {
    'sources': files('message_test.c'),
    'dependencies': [proto_dep, sample_schema_dep],
  },
  'proto-files': {'sources': files('files_test.c'), 'dependencies': proto_dep},
}
