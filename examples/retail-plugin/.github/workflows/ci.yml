name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install ruleloop from its own address
        env:
          RULELOOP_URL: ${{ vars.RULELOOP_URL }}
        run: pip install "ruleloop @ ${RULELOOP_URL:?Set this repository variable, as README.md says}"
      - run: pip install '.[test]'
      - run: pytest
      - run: ruleloop init shop --from retail
      - run: ruleloop check --strict shop
      - run: ruleloop test shop
