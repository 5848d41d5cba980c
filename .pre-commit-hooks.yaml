# A change to any file can break a ruleset, and so can its removal. So these look at rulesets, not at changed files.
- id: ruleloop-check
  name: ruleloop check
  description: Find errors and likely mistakes in rulesets.
  entry: ruleloop check
  args: [--strict]
  language: python
  always_run: true
  pass_filenames: false

- id: ruleloop-test
  name: ruleloop test
  description: Run the tests of rulesets.
  entry: ruleloop test
  language: python
  always_run: true
  pass_filenames: false
