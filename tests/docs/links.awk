# Checks that a page's links lead to files and headings, and that the project's paths which it names
# exist. Run it from the repository's root.

function exists(path) {
    return path !~ /'/ && system("test -e '" path "'") == 0
}

# By GitHub's rule for a heading's anchor.
function has_anchor(page, anchor,    line, fenced, found) {
    while ((getline line <page) > 0) {
        if (line ~ /^ *```/)
            fenced = !fenced
        if (fenced || !sub(/^#+ /, "", line))
            continue
        line = tolower(line)
        gsub(/[^a-z0-9_ -]/, "", line)
        gsub(/ /, "-", line)
        found = found || line == anchor
    }
    close(page)
    return found
}

function complain(message) {
    print FILENAME ":" FNR ": " message
    failed = 1
}

function check_link(target,    parts, path) {
    split(target, parts, "#")
    path = FILENAME
    sub(/[^\/]*$/, "", path)
    path = parts[1] == "" ? "./" FILENAME : path parts[1]
    if (!exists(path))
        complain("there is no " parts[1])
    else if (parts[2] != "" && !has_anchor(path, parts[2]))
        complain("no heading fits " target)
}

/^ *```/ { in_block = !in_block }
in_block { next }

{
    for (rest = $0; match(rest, /\]\([^)]+\)/); rest = after) {
        after = substr(rest, RSTART + RLENGTH)
        target = substr(rest, RSTART + 2, RLENGTH - 3)
        if (target !~ /^https?:/)
            check_link(target)
    }
    folders = "analysis|api|bench|build|cli|core|docs|formats|gui|include|kernels|packaging|" \
              "samples|scripts|store|tests|viz"
    for (rest = $0; match(rest, "`(" folders ")/[a-z0-9_./-]*[` ]"); rest = after) {
        after = substr(rest, RSTART + RLENGTH)
        target = substr(rest, RSTART + 1, RLENGTH - 2)
        if (!exists(target))
            complain("there is no " target)
    }
}

END { exit failed }
