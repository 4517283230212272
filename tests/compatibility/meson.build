test('compatibility', files('fixtures-test')[0],
  args: meson.project_build_root(),
  depends: [samples, weir_cli],
  timeout: 600,
)
