public_headers = files(
  'weir/attr.h',
  'weir/context.h',
  'weir/custom.h',
  'weir/error.h',
  'weir/export.h',
  'weir/finding.h',
  'weir/graph.h',
  'weir/meta.h',
  'weir/ops.h',
  'weir/optimizer.h',
  'weir/sbp.h',
  'weir/tensor.h',
  'weir/train.h',
  'weir/weir.h',
)
install_headers(public_headers, subdir: 'weir')
