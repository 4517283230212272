test_jobs_dep = declare_dependency(
  link_with: static_library('weir-test-jobs', 'jobs.c', dependencies: test_support_dep),
  dependencies: reference_dep,
)

test_programs += {
  'base': {'sources': files('base/base_test.c'), 'dependencies': []},
  'job': {'sources': files('job/job_test.c'), 'dependencies': test_jobs_dep},
  'ops': {'sources': files('ops/evaluate.c', 'ops/ops_test.c'), 'dependencies': test_jobs_dep},
  'gradients': {
    'sources': files('ops/evaluate.c', 'ops/gradient_test.c'),
    'dependencies': test_jobs_dep,
  },
  'compile': {'sources': files('passes/compile_test.c'), 'dependencies': test_jobs_dep},
  'check': {'sources': files('plan/check_test.c'), 'dependencies': proto_dep},
}
