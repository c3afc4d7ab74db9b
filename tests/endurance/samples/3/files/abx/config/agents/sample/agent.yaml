version: 1
description: An agent of a sample
command: [echo, sample-agent]
state: [.sample]
sign_in_files: [.sample/token]
