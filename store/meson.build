store_needs = [core_dep, proto_dep, dependency('sqlite3', version: '>=3.31')]

store_lib = static_library('weir-store',
  files(
    'collectives.c',
    'db.c',
    'files.c',
    'graph_rows.c',
    'import.c',
    'merge.c',
    'queries.c',
    'recorder.c',
    'records.c',
    'requests.c',
    'rings.c',
    'rows.c',
    'schema.c',
    'shard.c',
    'trace.c',
    'writer.c',
  ),
  dependencies: store_needs,
)
store_dep = declare_dependency(link_with: store_lib, dependencies: store_needs)
