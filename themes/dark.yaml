version: 1
description: Slate and blue, for a dark terminal
colors:
  surface: "#1c2029"
  raised: "#2e3544"
  text: "#d5dae5"
  muted: "#8a94a8"
  line: "#414a5e"
  accent: "#79b0ff"
  on_accent: "#10141c"
  good: "#85d49a"
  warn: "#f0c169"
  bad: "#ff8585"
