perfetto_sources = files('collectives.c', 'events.c', 'firings.c', 'perfetto.c')
