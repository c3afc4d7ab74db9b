version: 1
extends: claude
description: Claude Code through Vertex AI, with your gcloud credentials
keys: []
key_hosts: []
model_hosts: [aiplatform.googleapis.com, "${CLOUD_ML_REGION}-aiplatform.googleapis.com"]
hosts: [oauth2.googleapis.com, sts.googleapis.com, iamcredentials.googleapis.com]
variables: [CLOUD_ML_REGION, ANTHROPIC_VERTEX_PROJECT_ID]
required: [CLOUD_ML_REGION, ANTHROPIC_VERTEX_PROJECT_ID]
advice: Vertex AI takes a region, a project and "gcloud auth application-default login"
environment:
  CLAUDE_CODE_USE_VERTEX: "1"
options:
  base-url: {variable: ANTHROPIC_VERTEX_BASE_URL}
host_folders: [.config/gcloud]
# Its state is always its own, apart from the host's and from claude's.
sign_in_files: []
