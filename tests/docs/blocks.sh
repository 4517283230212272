# shellcheck shell=bash disable=SC2154 # scripts/check-docs sets root and work
# Runs one block of the manual, in the working folder. A function that fails has printed why.

readonly deadline=120
background=

end_background() {
    [[ -z $background ]] || { kill "$background" && wait "$background"; } 2>/dev/null || true
    background=
}

# stands_in FILE VARIES: the lines of standard input are in the file, in order. Indentation and
# lines of "..." do not count, and anything may stand for the texts of VARIES.
stands_in() {
    local lines texts shown pattern text at=0
    mapfile -t lines < <(sed 's/^ *//; s/ *$//' "$1")
    mapfile -t texts <<<"${2// | /$'\n'}"
    while read -r shown; do
        [[ -n $shown && $shown != ... ]] || continue
        pattern=$shown
        for text in "${texts[@]}"; do
            [[ -z $text ]] || pattern=${pattern//"$text"/$'\1'}
        done
        for text in \\ \* \? \[ \(; do
            pattern=${pattern//"$text"/\\"$text"}
        done
        # shellcheck disable=SC2053 # a pattern
        while ((at < ${#lines[@]})) && [[ ${lines[at]} != ${pattern//$'\1'/*} ]]; do
            at=$((at + 1))
        done
        ((at++ < ${#lines[@]})) || { echo "The page shows: $shown" && return 1; }
    done
}

# run_command COMMAND SHOWN VARIES LAST
run_command() {
    local command=$1 shown=$2 status until=$SECONDS
    if [[ $command == *'&' ]]; then
        bash -c "exec env ${command%&}" >/dev/null 2>&1 &
        background=$!
        return
    fi
    [[ -z $background ]] || until=$((SECONDS + deadline))
    while true; do
        status=0
        sed -n 's/^(weir) //p' <<<"$shown" |
            timeout "$deadline" bash -c "$command" >"$work/output" 2>&1 || status=$?
        if [[ -z $shown ]]; then
            ((status == 0)) || { ! $4 && ((status == 1 || status > 128)); } && return
        elif stands_in "$work/output" "$3" <<<"$shown" >"$work/missing"; then
            ((status > 1)) || return 0
        fi
        ((SECONDS < until)) || break
        sleep 0.5
    done
    [[ -z $shown ]] || cat "$work/missing"
    echo "\$ $command"
    echo "It exited with $status, and printed:"
    cat "$work/output"
    return 1
}

# run_console FILE VARIES
run_console() {
    local line command='' shown=''
    while IFS= read -r -u 4 line; do
        if [[ $line == '$ '* ]]; then
            [[ -z $command ]] || run_command "$command" "$shown" "$2" false || return
            command=${line#'$ '} shown=''
        elif [[ $command == *\\ ]]; then
            command+=$'\n'$line
        else
            [[ -n $command ]] || { echo 'It must begin with "$ "' && return 1; }
            shown+=$line$'\n'
        fi
    done 4<"$1"
    run_command "$command" "$shown" "$2" true
}

# A page shows one of the orders in which threads and processes may run, so a block has three tries.
try_console() {
    for _ in 1 2; do
        ! run_console "$@" >/dev/null || return 0
        end_background
    done
    run_console "$@"
}

compile_fragment() {
    { echo 'weir_error *fragment(void) {' && cat "$1" && echo 'return NULL; }'; } |
        cc -x c -std=c11 -Wall -Wno-unused-variable -Werror -fsyntax-only -I"$root/include" \
            -include "$root/tests/docs/fragment.h" -
}

# check_block FILE LANGUAGE MARK VALUE VARIES
check_block() {
    case ${3:-$2} in
    file) cp "$1" "$4" ;;
    from) stands_in "$root/$4" "$5" <"$1" ;;
    sh) timeout "$deadline" bash -eux -o pipefail "$1" </dev/null ;;
    console) try_console "$1" "$5" ;;
    sql) test -s run.weir && sqlite3 -bail -readonly run.weir <"$1" ;;
    c) compile_fragment "$1" ;;
    diff) git apply -p0 "$1" ;;
    pbtxt) weir check "$1" ;;
    *) echo "Nothing runs a block of \"${3:-$2}\"; see scripts/check-docs --help" && return 1 ;;
    esac
}
