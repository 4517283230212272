# shellcheck shell=bash disable=SC2034
# For scripts/fuzz: each target's first inputs, made of files that other tests use, and its words.

targets=(job-text job-binary onnx npy safetensors pickle flight-json schedule oneflow trace rings)
# Inputs in the short pass: a few seconds' worth of each.
declare -A pass_runs=([job-text]=400 [job-binary]=400 [onnx]=800 [npy]=400 [safetensors]=400
    [pickle]=150 [flight-json]=150 [schedule]=200 [oneflow]=60 [trace]=120 [rings]=60)

# Prints the line that starts a further file of an input.
file_named() {
    printf '\n==weir %s==\n' "$1"
}

# with_header LENGTH_BYTES HEADER: the header after its length, which is below 256, and 16 bytes.
with_header() {
    printf '%b' "\\x$(printf %02x "${#2}")"
    head -c $(($1 - 1)) /dev/zero
    printf '%s0123456789abcdef' "$2"
}

layer_with_weights() {
    file_named job
    cat tests/fuzz/seeds/layer.pbtxt
    file_named job.safetensors
    with_header 8 "{\"w\":{\"dtype\":\"F32\",\"shape\":[2,2],\"data_offsets\":[0,16]}${1-}}"
}

seed_arrays() {
    local version=1 type
    for type in "<f4 False 2,2" ">f4 True 2,2" "<f2 True 2,2,2" "|b1 False 16," ">i8 False 1,2"; do
        read -r -a type <<<"$type"
        {
            layer_with_weights
            file_named x.npy
            printf '\x93NUMPY%b\0' "\\x0$((version % 3 + 1))"
            with_header $((version % 3 ? 4 : 2)) \
                "{'descr': '${type[0]}', 'fortran_order': ${type[1]}, 'shape': (${type[2]}), }"
        } >"$1/$((version++))"
    done
}

seed_weights() {
    local name start=16 entries=',"__metadata__":{"a":"b"}'
    layer_with_weights >"$1/weights"
    for name in step checkpoint_version; do
        entries+=",\"weir.$name\":{\"dtype\":\"I64\",\"shape\":[],\"data_offsets\":[$start,$((start += 8))]}"
    done
    { layer_with_weights "$entries" && printf '\1\0\0\0\0\0\0\0%.0s' 1 2; } >"$1/checkpoint"
}

seed_dumps() {
    local set dump
    for set in tests/formats/flight/data/*/; do
        for dump in "$set"*; do
            { file_named "rank${dump##*[!0-9]}" && cat "$dump"; } >>"$1/$(basename "$set")"
        done
    done
}

seed_models() {
    local data=tests/formats/onnx/data
    cp $data/tiny-torchscript.onnx "$1"
    { cat $data/tiny-dynamo.onnx && file_named tiny-dynamo.onnx.data &&
        cat $data/tiny-dynamo.onnx.data; } >"$1/tiny-dynamo"
    # One model for each operator, from libonnx-testdata.
    find /usr/share/libonnx-testdata/data/node -name model.onnx -size -8k -printf '%h\n' |
        while read -r data; do
            cp "$data/model.onnx" "$1/${data##*/}"
        done
}

# copy_each FOLDER FILE...: unpacks those that end with .gz.
copy_each() {
    local file
    for file in "${@:2}"; do
        gzip -cdf "$file" >"$1/${file//\//-}"
    done
}

# Two runs for `weir diff` to compare.
seed_pair() {
    local trace=tests/fuzz/seeds/non_finite_origin.trace.gz
    { gzip -cd $trace && file_named other && gzip -cd $trace; } >"$1/pair"
}

# write_seeds TARGET FOLDER
write_seeds() {
    local kept=tests/compatibility/data
    case $1 in
    job-text) copy_each "$2" samples/faults/plans/{,*/}*.pbtxt $kept/*/*.pbtxt tests/fuzz/seeds/*.pbtxt ;;
    job-binary) copy_each "$2" $kept/*/*.pb tests/fuzz/seeds/*.pb ;;
    onnx) seed_models "$2" ;;
    npy) seed_arrays "$2" ;;
    safetensors) seed_weights "$2" ;;
    pickle) seed_dumps "$2" ;;
    flight-json) copy_each "$2" tests/fuzz/seeds/*.json.gz ;;
    schedule) copy_each "$2" tests/formats/schedule/data/*.csv ;;
    oneflow) copy_each "$2" tests/formats/oneflow/data/*.{job,plan} ;;
    trace) copy_each "$2" $kept/*/*.weir.gz tests/fuzz/seeds/*.trace.gz && seed_pair "$2" ;;
    rings) copy_each "$2" tests/fuzz/seeds/*.rings.gz ;;
    esac
}

# print_dictionary TARGET: the words that its reader's source has in quotes, or as fields.
print_dictionary() {
    local folders
    case $1 in
    job-*) folders=(core/{proto,ops,job,plan}) ;;
    pickle | flight-json) folders=(formats/flight analysis/collectives store/requests.c) ;;
    trace | rings) folders=(core/{job,plan} analysis store) ;;
    safetensors) folders=(formats/safetensors api/checkpoint.c) ;;
    *) folders=("formats/$1") ;;
    esac
    {
        grep -rhoE --include='*.c' '"[A-Za-z0-9_<>|][A-Za-z0-9_.:-]{0,40}"' "${folders[@]}"
        grep -rhoE --include='*.proto' '\w+ =' "${folders[@]}" | sed 's/\(.*\) =/"\1"/' || true
    } | sort -u
}
