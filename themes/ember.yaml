version: 1
description: Charcoal and amber, dark and warm
colors:
  surface: "#241f1b"
  raised: "#3a322b"
  text: "#e8dccb"
  muted: "#a8998a"
  line: "#54493f"
  accent: "#f2a65a"
  on_accent: "#1c1612"
  good: "#b3c673"
  warn: "#f5d76e"
  bad: "#ff8070"
