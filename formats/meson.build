subdir('flight')
subdir('oneflow')
subdir('onnx')
subdir('perfetto')
subdir('schedule')

formats_needs = [
  proto_dep, reference_dep, analysis_dep, oneflow_schema_dep, onnx_schema_dep,
  dependency('json-c', version: '>=0.15'),
]

formats_lib = static_library('weir-formats',
  files('npy/header.c', 'npy/npy.c', 'safetensors/safetensors.c'),
  flight_sources,
  oneflow_sources,
  onnx_sources,
  perfetto_sources,
  schedule_sources,
  dependencies: formats_needs,
)
formats_dep = declare_dependency(link_with: formats_lib, dependencies: formats_needs)
