description: Edits the folder and its git history, sees secret files, reaches any public host
extends: base
workspace:
  mode: live
  git: shared
network:
  mode: public
  allow: ["@packages"] # for the user's own mirrors
