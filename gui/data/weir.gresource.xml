<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/app/weir/Weir">
    <file>style.css</file>
    <file>window.ui</file>
  </gresource>
  <gresource prefix="/app/weir/Weir/icons/scalable/apps">
    <file>app.weir.Weir.svg</file>
  </gresource>
  <gresource prefix="/app/weir/Weir/icons/scalable/actions">
    <file>weir-ancestors-symbolic.svg</file>
    <file>weir-breakpoint-symbolic.svg</file>
    <file>weir-collapse-symbolic.svg</file>
    <file>weir-continue-symbolic.svg</file>
    <file>weir-expand-symbolic.svg</file>
    <file>weir-finding-symbolic.svg</file>
    <file>weir-job-symbolic.svg</file>
    <file>weir-path-symbolic.svg</file>
    <file>weir-plan-symbolic.svg</file>
    <file>weir-reverse-symbolic.svg</file>
  </gresource>
</gresources>
