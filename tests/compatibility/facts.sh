# shellcheck shell=bash
# What make-fixtures and fixtures-test share. $1 is the build folder; they work in an empty one.
set -euo pipefail
shopt -s inherit_errexit

here=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
build=$(cd -- "${1?give the build folder}" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export PATH=$build/cli:$build/samples:$PATH WEIR_DEVICE=reference
inputs=(--input image=image.npy --input target=target.npy)

fail() {
    echo "$*" >&2
    exit 1
}

# Exit status 1 is a finding, which is wanted.
faulty() {
    "$@" || [[ $? == 1 ]]
}

# Writes a set of files with today's Weir: a small network that trains on two ranks, and a deadlock.
write_set() {
    weir convert "$here/../formats/onnx/data/tiny-dynamo.onnx" --shape image=4x3x8x8 --train \
        --loss mse --optimizer adamw --lr 0.01 --ranks 2 --parallel data --micro-batches 2 \
        --device reference -o job.pb
    weir convert job.pb -o job.pbtxt
    weir convert job.pb --plan -o plan.pb
    weir run plan.pb --steps 2 --record values --trace training.weir --checkpoint checkpoint.safetensors
    weir tensor training.weir image --step 0 -o image.npy
    weir tensor training.weir target --step 0 -o target.npy
    pipeline_deadlock --queue-everywhere --save-plan deadlock.pbtxt
    faulty pipeline_deadlock --queue-everywhere --no-check --trace deadlock.weir 2>&1
} >/dev/null

# Where a checkpoint keeps its version.
checkpoint_version_offset() {
    local header
    header=$(($(od -An -td8 -N8 "$1")))
    head -c $((8 + header)) "$1" | tail -c "$header" |
        jq --argjson start $((8 + header)) '$start + .["weir.checkpoint_version"].data_offsets[0]'
}

# The name of the set in the working folder, which gives the version of each format.
set_name() {
    printf 'trace%d-job%d-checkpoint%d\n' "$(sqlite3 training.weir 'PRAGMA user_version')" \
        "$(sed -n 's/^version: //p' job.pbtxt)" \
        $(($(od -An -td8 -N8 -j"$(checkpoint_version_offset checkpoint.safetensors)" checkpoint.safetensors)))
}

# fact NAME FILTER COMMAND...
fact() {
    faulty "${@:3}" --json | jq --arg name "$1" "{(\$name): ($2)}"
}

# What Weir makes of the set in the working folder, leaving out what a later one may well say or
# compile differently.
facts() {
    local file jobs='[.jobs[] | {name, ops, variable_bytes}]' plans='[.plans[] | {tasks, registers}]'
    local findings='{warnings, findings: [.findings[] | {kind, step, culprit_ranks}]}'
    {
        for file in job.pb job.pbtxt plan.pb deadlock.pbtxt; do
            fact "$file: jobs" "$jobs" weir show "$file"
        done
        for file in plan.pb deadlock.pbtxt; do
            fact "$file: plans" "$plans" weir show "$file"
            fact "$file: check" "$findings" weir check "$file"
        done
        for file in job.pb job.pbtxt plan.pb; do
            fact "$file: loss" .loss weir run "$file" --steps 3 "${inputs[@]}"
        done
        fact "checkpoint: loss" .loss \
            weir run job.pb --steps 3 --resume checkpoint.safetensors "${inputs[@]}"
        for file in training.weir deadlock.weir; do
            fact "$file: run" "{ranks, steps, status, jobs: $jobs, plans: $plans,
                                critical_ns: [.plans[].timing.critical_ns]}" weir show "$file"
            fact "$file: diagnosis" "$findings" weir diagnose "$file"
        done
        weir tensor training.weir loss --step 1 -o "$work/loss.npy" >/dev/null
        tail -c 4 "$work/loss.npy" | od -An -tf4 | jq '{"training.weir: loss": .}'
    } | jq --slurp add
}
