<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/app/weir/Weir/icons/scalable/actions">
    <file>weir-compare-symbolic.svg</file>
    <file>weir-ranks-symbolic.svg</file>
    <file>weir-sql-symbolic.svg</file>
    <file>weir-timeline-symbolic.svg</file>
  </gresource>
</gresources>
