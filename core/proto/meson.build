protobuf_c = dependency('libprotobuf-c', version: '>=1.3')
# The command of a custom_target whose input is a schema and whose outputs are its .c and .h.
compile_schema = [
  find_program('protoc-c', 'protoc'),
  '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@',
]
# Arguments for the library that holds its outputs.
generated_code = {
  'dependencies': protobuf_c,
  'override_options': ['warning_level=0', 'werror=false'],
}

weir_schema = custom_target('weir-schema',
  input: 'weir.proto',
  output: ['weir.pb-c.c', 'weir.pb-c.h'],
  command: compile_schema,
)
weir_schema_lib = static_library('weir-schema', weir_schema, kwargs: generated_code)

proto_lib = static_library('weir-proto',
  files(
    'binary.c',
    'files.c',
    'finding.c',
    'job_decode.c',
    'job_encode.c',
    'lexer.c',
    'message.c',
    'part.c',
    'plan_decode.c',
    'plan_encode.c',
    'scalars.c',
    'text_count.c',
    'text_read.c',
    'text_write.c',
  ),
  weir_schema[1],
  link_with: weir_schema_lib,
  dependencies: [core_dep, protobuf_c],
)
proto_dep = declare_dependency(
  link_with: proto_lib,
  sources: weir_schema[1],
  dependencies: [core_dep, protobuf_c],
)
