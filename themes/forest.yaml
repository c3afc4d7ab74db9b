version: 1
description: Deep green and moss, dark
colors:
  surface: "#18231f"
  raised: "#283a33"
  text: "#d3e2d8"
  muted: "#8aa396"
  line: "#3c5249"
  accent: "#7fd1b9"
  on_accent: "#0f1815"
  good: "#a9d977"
  warn: "#ebcb7a"
  bad: "#ff8f85"
