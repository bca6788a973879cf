- id: git-click
  name: git click
  description: Refuse a push unless the required checks passed on what is pushed.
  entry: git-click hook pre-push
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: "3.2.0"
