# Reports each #include that its file's layer may not use. What is not listed here is refused.

BEGIN {
    # A folder may include itself, the public headers, the C library, and these layers and
    # libraries. A sub-folder with a line of its own adds to that of its parent.
    may["include"] = ""
    may["core"] = "protobuf-c"
    may["core/base"] = "sanitizer"
    may["core/comm"] = "mpi"
    may["kernels"] = "core"
    may["kernels/cpu"] = "onednn openmp"
    may["kernels/cuda"] = "cuda"
    may["store"] = "core sqlite"
    may["formats"] = "core store json-c protobuf-c"
    may["formats/onnx"] = "kernels"
    may["formats/perfetto"] = "analysis"
    may["analysis"] = "core store"
    may["api"] = "core kernels store formats analysis"
    may["viz"] = "core store analysis graphviz cairo pango glib"
    may["cli"] = "core kernels store formats analysis api viz json-c glib libedit"
    may["gui"] = "core kernels store formats analysis api viz cairo pango glib gtk"
    may["samples"] = ""
    unrestricted["tests"] = unrestricted["bench"] = 1

    headers["protobuf-c"] = "^protobuf-c/"
    headers["sanitizer"] = "^sanitizer/"
    headers["mpi"] = "^mpi\\.h$"
    headers["onednn"] = "^(dnnl|oneapi/dnnl/)"
    headers["openmp"] = "^omp\\.h$"
    headers["cuda"] = "^(cuda|cublas|cudnn|nccl|nvtx)"
    headers["sqlite"] = "^sqlite3"
    headers["json-c"] = "^json(-c/|[_.])"
    headers["libedit"] = "^histedit\\.h$"
    headers["graphviz"] = "^(graphviz/|(cgraph|gvc)\\.h$)"
    headers["cairo"] = "^cairo"
    headers["pango"] = "^pango/"
    headers["glib"] = "^(glib|gio/|gobject/)"
    headers["gtk"] = "^(gtk/|gdk/|gsk/|graphene|adwaita\\.h$)"

    libc = "^(sys/[a-z_]+|std[a-z]+|assert|complex|ctype|dirent|dlfcn|endian|errno|execinfo|" \
           "fcntl|fenv|float|fnmatch|ftw|getopt|glob|iconv|inttypes|libgen|limits|link|locale|" \
           "malloc|math|poll|pthread|regex|sched|semaphore|setjmp|signal|spawn|strings?|" \
           "termios|time|unistd|wchar|wctype)\\.h$"
}

function top_folder(path) {
    return index(path, "/") ? substr(path, 1, index(path, "/") - 1) : ""
}

# The layer or library that a header belongs to, or "".
function owner(header,    name) {
    if (header ~ /^weir\//)
        return "include"
    if (header ~ libc)
        return "libc"
    if (top_folder(header) in may || top_folder(header) in unrestricted)
        return top_folder(header)
    for (name in headers)
        if (header ~ headers[name])
            return name
    return ""
}

function allowed(name,    folder) {
    if (name == layer || name == "include" || name == "libc")
        return 1
    for (folder in may)
        if (index(FILENAME, folder "/") == 1 && index(" " may[folder] " ", " " name " "))
            return 1
    return 0
}

# Samples are written as a user writes them, with their own headers beside them.
function beside_sample(header,    path, line, found) {
    path = FILENAME
    sub(/[^\/]*$/, "", path)
    found = layer == "samples" && (getline line < (path header)) >= 0
    close(path header)
    return found
}

function refuse(reason) {
    printf "%s:%d: %s\n", FILENAME, FNR, reason
    status = 1
}

FNR == 1 {
    layer = top_folder(FILENAME)
    if (!(layer in may) && !(layer in unrestricted))
        refuse("this file is in no layer")
}

(layer in may) && /^[ \t]*#[ \t]*include/ {
    header = match($0, /[<"][^>"]+[>"]/) ? substr($0, RSTART + 1, RLENGTH - 2) : ""
    if (header == "" || header ~ /(^\/|(^|\/)\.\.?\/)/)
        refuse("an include must be a plain path from the root")
    else if (owner(header) == "" && !beside_sample(header))
        refuse(header " is not a path from the root, nor of a library that scripts/layers.awk knows")
    else if (owner(header) != "" && !allowed(owner(header)))
        refuse(layer " may not include " header ", of " owner(header))
}

END {
    exit status
}
