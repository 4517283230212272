generate_sources = files('completion.c', 'generate.c', 'man.c')
