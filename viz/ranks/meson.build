viz_ranks_sources = []
