debug_sources = files('breakpoints.c', 'commands.c', 'looking.c', 'main.c', 'moving.c', 'prompt.c')
edit_dep = dependency('libedit')
