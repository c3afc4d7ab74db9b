version: 1
description: Blue, yellow and orange, with no red against green
colors:
  surface: "#1b1d22"
  raised: "#32363f"
  text: "#e8e8e8"
  muted: "#a3a7b0"
  line: "#4a4f5a"
  accent: "#c9b6ff"
  on_accent: "#101114"
  good: "#56b4e9"
  warn: "#f0e442"
  bad: "#ff9a4d"
