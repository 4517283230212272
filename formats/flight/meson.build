flight_sources = files(
  '../pickle/datum.c',
  '../pickle/pickle.c',
  'calls.c',
  'dump.c',
  'files.c',
  'flight.c',
  'groups.c',
  'json.c',
  'transfers.c',
)
