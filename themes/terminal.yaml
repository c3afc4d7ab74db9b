version: 1
description: The terminal's own palette and background
colors:
  surface: default
  raised: default
  text: default
  muted: 8
  line: 8
  accent: 4
  on_accent: 0
  good: 2
  warn: 3
  bad: 1
