description: Reads the folder; no changes and no network
extends: untrusted
workspace:
  mode: readonly
network:
  mode: none
