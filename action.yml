name: ruleloop
description: Check and test rulesets, and say what a change to one would do for users.

inputs:
  path:
    description: A ruleset, or a folder to search for them.
    default: .
  strict:
    description: Whether the warnings of `check` fail the job.
    default: "true"
  test:
    description: Whether to run the rulesets' tests.
    default: "true"
  min-coverage:
    description: The least percentage of each ruleset that its tests must reach.
    default: ""
  diff-base:
    description: A fetched git revision to compare with. `path` must then be one ruleset. Changes do not fail the job.
    default: ""
  sarif-file:
    description: Where to write the findings of `check` as SARIF.
    default: ""
  requirements:
    description: A pip requirements file that lists plugins. Without it, locks stand in for them.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false

    - id: install
      name: Install ruleloop
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        REQUIREMENTS: ${{ inputs.requirements }}
      run: |
        "$PYTHON" -m venv --clear "$RUNNER_TEMP/ruleloop"
        "$RUNNER_TEMP/ruleloop/bin/pip" install --quiet "$GITHUB_ACTION_PATH" ${REQUIREMENTS:+-r "$REQUIREMENTS"}

    - name: Check
      shell: bash
      env:
        RULESETS: ${{ inputs.path }}
        STRICT: ${{ inputs.strict }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        ruleloop="$RUNNER_TEMP/ruleloop/bin/ruleloop"
        if [ -n "$SARIF_FILE" ]; then
          "$ruleloop" check --format sarif -- "$RULESETS" > "$SARIF_FILE" || [ $? = 1 ]
        fi
        options=(--format github)
        [ "$STRICT" = false ] || options+=(--strict)
        "$ruleloop" check "${options[@]}" -- "$RULESETS"

    - name: Test
      if: ${{ !cancelled() && steps.install.outcome == 'success' && inputs.test != 'false' }}
      shell: bash
      env:
        RULESETS: ${{ inputs.path }}
        LEAST: ${{ inputs.min-coverage }}
      run: |
        "$RUNNER_TEMP/ruleloop/bin/ruleloop" test --format github ${LEAST:+--min-coverage "$LEAST"} -- "$RULESETS"

    - name: Compare
      if: ${{ !cancelled() && steps.install.outcome == 'success' && inputs.diff-base != '' }}
      shell: bash
      env:
        RULESETS: ${{ inputs.path }}
        BASE: ${{ inputs.diff-base }}
      run: |
        "$RUNNER_TEMP/ruleloop/bin/ruleloop" diff --format github -- "$BASE" "$RULESETS"
