version: 1
description: White and yellow on black, as distinct as can be
colors:
  surface: "#000000"
  raised: "#303030"
  text: "#ffffff"
  muted: "#d0d0d0"
  line: "#b0b0b0"
  accent: "#00e5ff"
  on_accent: "#000000"
  good: "#4dff88"
  warn: "#ffe600"
  bad: "#ff8a8a"
