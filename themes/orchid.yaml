version: 1
description: Plum and pink, dark
colors:
  surface: "#231c2e"
  raised: "#382d49"
  text: "#e4dcf2"
  muted: "#a194b8"
  line: "#4f4166"
  accent: "#e79be0"
  on_accent: "#1a1422"
  good: "#8fdcb0"
  warn: "#f3cf80"
  bad: "#ff8a9b"
