version: 1
image: localhost/abx-tui/busybox:1
memory: 3g
theme: sample
profiles:
  big: {pids: 999}
