version: 1
description: Paper and blue, for a light terminal
colors:
  surface: "#eef0f4"
  raised: "#d9dfea"
  text: "#232936"
  muted: "#596377"
  line: "#b4bccb"
  accent: "#1a5fc8"
  on_accent: "#ffffff"
  good: "#1a7237"
  warn: "#8a5700"
  bad: "#bb2130"
