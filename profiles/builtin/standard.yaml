description: Edits the folder itself; installs packages, and asks before other hosts
extends: untrusted
workspace:
  mode: live
network:
  allow: ["@packages"]
