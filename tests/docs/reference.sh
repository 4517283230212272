# shellcheck shell=bash disable=SC2154 # scripts/check-docs sets work
# Checks that the manual leaves nothing out. A function that fails has printed why.

# Each word of standard input must be somewhere in docs/.
all_are_named() {
    local word status=0
    while read -r word; do
        grep -qE -- "$word([^a-zA-Z_-]|\$)" docs/*.md || { echo "No page names $word" && status=1; }
    done
    return "$status"
}

flags_are_documented() {
    weir --help | sed -n 's/^  \([a-z-]\+\) .*/\1/p' | xargs -I{} weir {} --help |
        grep -o '^  --[a-z-]*' | sort -u | all_are_named
}

variables_are_documented() {
    git grep -ohE '"WEIR_[A-Z_]+"' -- '*.c' ':!tests' | tr -d '"' | sort -u | all_are_named
}

# A row of the table in docs/trace.md lists the columns of a table, or links to them.
tables_are_documented() {
    local table listed actual rows=0
    while read -r table listed; do
        actual=$(sqlite3 "$work/usual/run.weir" \
            "select group_concat(name, ', ') from pragma_table_info('$table')")
        [[ -n $actual && ($listed == "$actual" || $listed == See*) ]] ||
            { echo "The columns of $table are: $actual" && return 1; }
        rows=$((rows + 1))
    done < <(sed -n '/^## Tables/,/^## /s/^| .\([a-z_]*\). | .* | \(.*\) |$/\1 \2/p' docs/trace.md |
        grep -v ' Columns$')
    ((rows > 0))
}
