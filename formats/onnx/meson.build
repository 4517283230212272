onnx_schema = custom_target('onnx-schema',
  input: 'onnx.proto',
  output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
  command: compile_schema,
)
onnx_schema_dep = declare_dependency(
  sources: onnx_schema[1],
  link_with: static_library('weir-onnx-schema', onnx_schema, kwargs: generated_code),
)

onnx_sources = files(
  'emit.c',
  'external.c',
  'fold.c',
  'inputs.c',
  'node.c',
  'onnx.c',
  'opaque.c',
  'operands.c',
  'ops/constant.c',
  'ops/elementwise.c',
  'ops/matrix.c',
  'ops/movement.c',
  'ops/normalization.c',
  'ops/reduction.c',
  'ops/shape.c',
  'ops/window.c',
  'origin.c',
  'storage.c',
  'tensors.c',
)
