# What brings sessions back after a crash.
