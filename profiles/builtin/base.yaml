# What all four profiles share. It is no profile, and only they can extend it.
image: auto
workspace:
  # What a host runs without being asked.
  protect:
    # hook managers
    - .husky
    - .githooks
    - .lefthook
    - .lefthook-local
    - lefthook.yml
    - lefthook.yaml
    - .lefthook.yml
    - .lefthook.yaml
    - lefthook-local.yml
    - .pre-commit-config.yaml
    # shells
    - .envrc
    # editors
    - .vscode
    - .idea
    - .zed
    - .devcontainer
    - .devcontainer.json
    - .exrc
    - .nvim.lua
    - .dir-locals.el
    # agents
    - .sandbox
    - .gemini
    - .claude
    - .codex
    - .cursor
    - .mcp.json
limits: {memory: 4g, cpus: 4, pids: 1024, disk: 20g, command_timeout: 10m}
approvals: {edit: ask, shell: ask, mcp: ask}
