# Writes each fenced block of a page to FOLDER/LINE, and lists it: its line, its language, its mark
# with the mark's value, and what varies. scripts/check-docs describes the marks.
BEGIN { OFS = "\037" }

/^ *```/ && block {
    close(block)
    block = mark = value = varies = ""
    next
}

block {
    print substr($0, indent + 1) >block
    next
}

/^ *```/ {
    indent = index($0, "`") - 1
    block = folder "/" FNR
    printf "" >block
    print FNR, substr($0, indent + 4), mark, value, varies
    next
}

/^ *<!-- [a-z ]+: .+ -->$/ {
    sub(/^ *<!-- /, "")
    sub(/ -->$/, "")
    colon = index($0, ": ")
    if (substr($0, 1, colon) == "varies:") {
        varies = varies (varies ? " | " : "") substr($0, colon + 2)
    } else {
        mark = substr($0, 1, colon - 1)
        value = substr($0, colon + 2)
    }
    next
}

{ mark = value = varies = "" }
