viz_report_sources = []
