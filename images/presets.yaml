# Hosts that "--preset NAME" allows. "git" lists those that take a push, and "files" the signs
# that a project needs the preset.
version: 1
presets:
  npm:
    hosts: [registry.npmjs.org, registry.yarnpkg.com, repo.yarnpkg.com, nodejs.org, jsr.io, npm.jsr.io]
    files: [package.json, deno.json]
  python:
    hosts: [pypi.org, files.pythonhosted.org]
    files: [pyproject.toml, requirements.txt, setup.py, Pipfile]
  rust:
    hosts: [crates.io, index.crates.io, static.crates.io, static.rust-lang.org]
    files: [Cargo.toml]
  go:
    hosts: [proxy.golang.org, sum.golang.org, go.dev, dl.google.com]
    files: [go.mod]
  java:
    hosts: [repo.maven.apache.org, repo1.maven.org, plugins.gradle.org, plugins-artifacts.gradle.org,
      services.gradle.org]
    files: [pom.xml, build.gradle, build.gradle.kts]
  ruby:
    hosts: [rubygems.org, index.rubygems.org]
    files: [Gemfile]
  php:
    hosts: [packagist.org, repo.packagist.org]
    files: [composer.json]
  dotnet:
    hosts: [api.nuget.org, globalcdn.nuget.org]
    files: [global.json, Directory.Build.props, NuGet.config]
  linux:
    hosts: [deb.debian.org, security.debian.org, archive.ubuntu.com, security.ubuntu.com,
      ports.ubuntu.com, dl-cdn.alpinelinux.org]
  github:
    git: [github.com]
    hosts: [api.github.com, codeload.github.com, "*.githubusercontent.com"]
    files: [.github]
  gitlab:
    git: [gitlab.com]
    files: [.gitlab-ci.yml]
  bitbucket:
    git: [bitbucket.org]
    files: [bitbucket-pipelines.yml]
  codeberg:
    git: [codeberg.org]
    files: [.forgejo]
# Requests to these are searched for secrets in every session. Being listed allows nothing.
model_hosts: [api.anthropic.com, api.openai.com, "*.openai.azure.com", generativelanguage.googleapis.com,
  openrouter.ai, ollama.com, api.githubcopilot.com, api.x.ai, api.mistral.ai, api.groq.com,
  api.deepseek.com, api.together.xyz, api.fireworks.ai, api.cerebras.ai, api.moonshot.ai, api.z.ai]
