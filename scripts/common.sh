# shellcheck shell=bash
# Sourced by the scripts here. It makes the repository's root the working folder.
set -euo pipefail
shopt -s inherit_errexit

program=$(basename -- "$0")
cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."

bold='' plain=''
if [[ -t 1 && -z ${NO_COLOR-} ]]; then
    bold=$'\e[1m' plain=$'\e[0m'
fi

heading() {
    printf '\n%s== %s%s\n' "$bold" "$*" "$plain"
}

say() {
    printf '%s: %s\n' "$program" "$*"
}

die() {
    say "$@" >&2
    exit 1
}

# Prints the comment at the top of the running script, and exits.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "scripts/$program" >&2
    exit 2
}

# The project's files that match the pathspecs given, whether committed yet or not.
project_files() {
    git ls-files --cached --others --exclude-standard --deduplicate -- "$@" |
        while IFS= read -r file; do
            [[ ! -f $file ]] || printf '%s\n' "$file"
        done
}

# has_target BUILD TARGET
has_target() {
    ninja -C "$1" -t query "$2" >/dev/null 2>&1
}
