nobase_dist_pkgdata_DATA += \
	images/base/Containerfile \
	images/base/toolbox.sh \
	images/claude-vertex/agent.yaml \
	images/claude/Containerfile \
	images/claude/agent.yaml \
	images/codex/Containerfile \
	images/codex/agent.yaml \
	images/cursor/Containerfile \
	images/cursor/agent.yaml \
	images/env.template \
	images/presets.yaml \
	images/opencode/Containerfile \
	images/opencode/agent.yaml \
	images/shell/agent.yaml
