# Reads `readelf --debug-dump=info` of the public headers, and prints what a compiled program
# relies on: each weir_* type, with its size and its members' places and types, or its values.

function parameters(type,    i, text) {
    for (i = 1; i <= count[type]; i++)
        text = text (i > 1 ? ", " : "") spelled(of[child[type, i]])
    return text
}

function spelled(type) {
    if (type == "")
        return "void"
    if (type in name)
        return name[type]
    if (tag[type] == "pointer_type")
        return spelled(of[type]) "*"
    if (tag[type] == "const_type")
        return spelled(of[type]) " const"
    if (tag[type] == "array_type")
        return spelled(of[type]) "[" (last_index[child[type, 1]] + 1) "]"
    if (tag[type] == "subroutine_type")
        return spelled(of[type]) "(" parameters(type) ")"
    return tag[type]
}

function print_members(owner, type, start,    i, member, path) {
    for (i = 1; i <= count[type]; i++) {
        member = child[type, i]
        path = (member in name) ? owner "." name[member] : owner
        if (tag[member] == "enumerator")
            print "value", path, "=", value[member]
        else if (!(of[member] in name) && tag[of[member]] ~ /^(structure|union)_type$/)
            print_members(path, of[member], start + offset[member])
        else
            print "member", path, "at", start + offset[member] ":", spelled(of[member])
    }
}

/^ *<[0-9]+><[0-9a-f]+>: .*DW_TAG_/ {
    split($1, part, /[<>]+/)
    entry = "<0x" part[3] ">"
    tag[entry] = substr($NF, 9, length($NF) - 9)
    open[part[2]] = entry
    parent = open[part[2] - 1]
    child[parent, ++count[parent]] = entry
}
$2 ~ /^DW_AT_name/ { name[entry] = $0; sub(/.*: /, "", name[entry]) }
$2 ~ /^DW_AT_type/ { of[entry] = $NF }
$2 ~ /^DW_AT_byte_size/ { size[entry] = $NF }
$2 ~ /^DW_AT_upper_bound/ { last_index[entry] = $NF }
$2 ~ /^DW_AT_const_value/ { value[entry] = $NF }
$2 ~ /^DW_AT_data_member_location/ { offset[entry] = $NF }

END {
    for (entry in tag) {
        if (tag[entry] != "typedef" || name[entry] !~ /^weir_/)
            continue
        type = of[entry]
        if (tag[type] !~ /^(structure|union|enumeration)_type$/) {
            print "type", name[entry] ":", spelled(type)
        } else if (type in size) {
            print "type", name[entry] ":", size[type], "bytes"
            print_members(name[entry], type, 0)
        } else {
            print "type", name[entry] ": opaque"
        }
    }
}
