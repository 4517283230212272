<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-weir-trace">
    <comment>Weir trace</comment>
    <sub-class-of type="application/vnd.sqlite3"/>
    <icon name="app.weir.Weir"/>
    <glob pattern="*.weir"/>
    <!-- An SQLite file whose application_id is "Weir". -->
    <magic priority="60">
      <match type="string" offset="0" value="SQLite format 3">
        <match type="string" offset="68" value="Weir"/>
      </match>
    </magic>
  </mime-type>
</mime-info>
