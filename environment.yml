# What builds, runs and tests Weir, for a user without root. docs/install.md has the steps.
name: weir
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The engine and `weir`
  - c-compiler
  - meson >=1.0
  - ninja
  - pkg-config
  - protobuf-c
  - sqlite >=3.35
  - json-c
  - libedit
  # The cpu backend, which needs oneDNN's OpenMP build
  - onednn =*=*omp*
  # Ranks as processes. On a cluster, leave it out and load the site's MPI.
  - openmpi
  # Pictures and the window
  - cairo
  - pango
  - glib
  - graphviz
  - gtk4
  - libadwaita
  - adwaita-icon-theme
  - librsvg
  # What the pkg-config files of those name
  - expat
  - zlib
  # The tests
  - check
  - jq
