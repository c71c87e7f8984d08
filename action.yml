name: selfmend
description: Judge a pull request's tests and honesty, or have an agent make a failing check pass.
branding: {icon: check-circle, color: green}

inputs:
  command:
    description: verify or fix.
    default: verify
  check:
    description: The command that must pass. By default, `check` of selfmend.toml.
  dir:
    description: The project's folder.
    default: .
  base:
    description: For verify, what the change was made on.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  task:
    description: For fix, what is wanted, in words.
  agent:
    description: For fix, the agents, one on each line, cheapest first.
  branch:
    description: For fix, a new branch to commit a pass on. Nothing is pushed.
  arguments:
    description: More flags, one on each line and without quotes, as in `--allow=docs/**`.

outputs:
  status:
    description: How the run ended, such as success, failed or human_needed.
    value: ${{ steps.run.outputs.status }}
  json:
    description: The path of the run's JSON.
    value: ${{ steps.run.outputs.json }}
  markdown:
    description: The path of its description, which is also the job's summary.
    value: ${{ steps.run.outputs.markdown }}
  sarif:
    description: The path of its findings as SARIF.
    value: ${{ steps.run.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false # The check keeps the job's own Python.

    - name: Install the sandbox
      if: runner.environment == 'github-hosted' && runner.os == 'Linux'
      shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -y -qq bubblewrap
        # Ubuntu 24.04 forbids the user namespaces that bubblewrap needs.
        sudo sysctl -qew kernel.apparmor_restrict_unprivileged_userns=0

    - name: Install selfmend
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # Without -I, a venv.py or pip.py of the pull request would run here.
        "$PYTHON" -I -m venv "$RUNNER_TEMP/selfmend"
        "$RUNNER_TEMP/selfmend/bin/python" -I -m pip install -q "$GITHUB_ACTION_PATH"

    - id: run
      name: Run selfmend
      shell: bash
      # Inputs reach the script as variables only, so none is ever read as shell code.
      env:
        COMMAND: ${{ inputs.command }}
        CHECK: ${{ inputs.check }}
        DIR: ${{ inputs.dir }}
        BASE: ${{ inputs.base }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        TASK: ${{ inputs.task }}
        AGENT: ${{ inputs.agent }}
        BRANCH: ${{ inputs.branch }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        export -n COMMAND CHECK DIR BASE DEFAULT_BRANCH TASK AGENT BRANCH ARGUMENTS
        python="$RUNNER_TEMP/selfmend/bin/python"
        selfmend() { "$python" -I -m selfmend "$1" "--dir=$DIR" "${@:2}"; }
        flags=(--json ${CHECK:+"--check=$CHECK"})
        add_lines() {
          while read -r line; do
            if [ -n "$line" ]; then flags+=("$1$line"); fi
          done <<<"$2"
        }
        add_lines "" "$ARGUMENTS"
        case $COMMAND in
          verify)
            # The first push of a branch has only zeros for the commit before it.
            if [[ $BASE =~ ^0*$ ]]; then BASE=origin/$DEFAULT_BRANCH; fi
            flags+=("--base=$BASE") ;;
          fix)
            add_lines --agent= "$AGENT"
            flags+=(${BRANCH:+"--branch=$BRANCH"} -- "$TASK") ;;
          *)
            echo "::error::The input command must be verify or fix."
            exit 2 ;;
        esac

        # Until the token is printed again, the runner obeys nothing that a check or an agent says.
        token=$("$python" -I -c "import secrets; print(secrets.token_hex())")
        out=$(mktemp -d "$RUNNER_TEMP/selfmend-XXXXXX")
        code=0
        echo "::stop-commands::$token"
        selfmend "$COMMAND" "${flags[@]}" 2>&1 >"$out/run.json" || code=$?
        field() { "$python" -I -c "import json, sys; print(json.load(sys.stdin).get('$1', ''))" <"$out/run.json"; }
        run=$(field run_id 2>/dev/null) || true
        if [ -n "$run" ]; then selfmend show "$run" 2>&1; fi
        printf '\n::%s::\n' "$token"
        if [ -z "$run" ]; then
          echo "::error::selfmend could not start. The step's log says why."
          exit "$((code ? code : 1))"
        fi

        selfmend findings "$run" --github
        selfmend findings "$run" --sarif >"$out/findings.sarif"
        selfmend show "$run" --markdown | tee "$out/run.md" >>"$GITHUB_STEP_SUMMARY"
        printf '%s\n' "status=$(field status)" "json=$out/run.json" "markdown=$out/run.md" \
          "sarif=$out/findings.sarif" >>"$GITHUB_OUTPUT"
        exit "$code"
