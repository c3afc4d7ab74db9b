version: 1
description: Cream and teal, for a light terminal
colors:
  surface: "#f5eedd"
  raised: "#e6dcc2"
  text: "#3b3427"
  muted: "#6b604b"
  line: "#c4b796"
  accent: "#0b6b70"
  on_accent: "#ffffff"
  good: "#3f6b12"
  warn: "#8a5200"
  bad: "#b0261c"
