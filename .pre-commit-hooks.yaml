- id: selfmend-verify
  name: selfmend verify
  description: Refuses a commit that fails the check, or passes it dishonestly.
  entry: selfmend verify --staged
  # In an environment of the hook's own, the check would find that Python instead of the project's.
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
