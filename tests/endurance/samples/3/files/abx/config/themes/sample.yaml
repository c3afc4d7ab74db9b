version: 1
description: A sample
colors:
  surface: "#123456"
  raised: "#123456"
  on_accent: "#123456"
  text: "#fedcba"
  muted: "#fedcba"
  line: "#fedcba"
  accent: "#fedcba"
  good: "#fedcba"
  warn: "#fedcba"
  bad: "#fedcba"
