# Reads meson's testlog.json (with --slurp) and counts Check's test cases.
# Under mpirun each process prints its own summary and skips; they count once. A test that is a script
# has no summary, and is one case.
def first_complaint:
  ("\(.stdout // "")\n\(.stderr // "")" | split("\n")) as $lines
  | [($lines[] | select(test(":[FE]:|^SUMMARY: |runtime error"))), .result][:3] | map(.[:400]) | join(" | ");

def count:
  (.stdout // "") as $out
  | [$out | scan("Checks: ([0-9]+), Failures: ([0-9]+), Errors: ([0-9]+)") | map(tonumber)] as $runs
  | [$out | scan("SKIPPED: [^\n]*")] as $skips
  | ($runs | map(.[0]) | max // 1) as $checks
  | ($skips | length / ([$runs | length, 1] | max) | ceil) as $skipped
  # A program that crashed, timed out or checked nothing has failed, whatever Check printed.
  | (.result == "SKIP" or (.result == "OK" and $checks > 0)) as $sound
  | ([($runs[] | .[1] + .[2]), if $sound then 0 else 1 end] | max) as $failed
  | ((select($failed > 0) | "FAILED: \(.name): \(first_complaint)") // null) as $failure
  # To Check, a case that skipped has passed.
  | {$failed, $failure, $skipped, $skips, passed: ([$checks - $failed - $skipped, 0] | max)};

map(count)
| (map(.skips[]) | unique[]),
  (.[].failure | values),
  "\(map(.passed) | add // 0) passed, \(map(.failed) | add // 0) failed, \(map(.skipped) | add // 0) skipped"
