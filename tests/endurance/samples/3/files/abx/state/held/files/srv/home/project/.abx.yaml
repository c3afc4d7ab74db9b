version: 1
cpus: 3
variables: [SAMPLE_TOKEN]
providers:
  sample: {dockerfiles: [fragment]}
# held
