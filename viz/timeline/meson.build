viz_timeline_sources = []
