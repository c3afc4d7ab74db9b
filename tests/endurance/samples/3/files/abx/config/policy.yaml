version: 1
agents: {deny: [cursor]}
block: ["terraform:apply"]
