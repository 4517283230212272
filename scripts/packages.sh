# shellcheck shell=bash disable=SC2034
# The Debian and Ubuntu packages that Weir needs, by purpose.

core_packages=(
    gcc libc6-dev meson ninja-build pkgconf
    libprotobuf-c-dev protobuf-c-compiler libsqlite3-dev libjson-c-dev libedit-dev
)
# Each of these costs only its feature where the system does not offer it.
feature_packages=(
    libdnnl-dev
    libopenmpi-dev openmpi-bin
    libcairo2-dev libpango1.0-dev graphviz fonts-cantarell fonts-dejavu-core
    libgtk-4-dev libadwaita-1-dev adwaita-icon-theme librsvg2-common
)
test_packages=(
    check jq libonnx-testdata locales sqlite3 xvfb xauth xdotool shared-mime-info libglib2.0-bin
)
ci_packages=(git g++ binutils shellcheck python3-venv iproute2 mount util-linux)
deb_packages=(dpkg-dev binutils)

# Other releases format and warn differently. Where the system lacks this one, it comes from PyPI.
clang_release=14.0.6
clang_packages=("clang-format-${clang_release%%.*}" "clang-tidy-${clang_release%%.*}")
# With these, clang-tidy can read the code that uses OpenMP and the compiler's own headers.
clang_header_packages=("libomp-${clang_release%%.*}-dev")
fuzz_packages=("clang-${clang_release%%.*}" "libclang-rt-${clang_release%%.*}-dev")
lint_venv=.venv-lint

# Prints "NAME VERSION" for each of the packages named that is installed.
installed_versions() {
    { dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Version}\n' "$@" || true; } \
        2>/dev/null | sed -n 's/^installed //p'
}
