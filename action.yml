name: Aftermath
description: Inject failures into your Lambda event consumers, and fail the job on lost work or duplicate effects.
branding:
  icon: activity
  color: red

inputs:
  directory:
    description: The folder with aftermath.yaml.
    default: .
  against:
    description: A git ref. Only findings that it lacks fail the job. It is fetched from origin if the clone lacks it.
    default: ""
  baseline:
    description: The path of a report.json. Only findings that it lacks fail the job.
    default: ""
  shard:
    description: The share of the search to run, as I/N.
    default: ""
  merge:
    description: A folder with one subfolder for each shard's reports. They are merged, and no gate is run.
    default: ""
  args:
    description: More flags for `aftermath run`, split at white space.
    default: ""
  out:
    description: The folder for the reports.
    default: .aftermath
  annotate:
    description: Whether findings show on the pull request's diff. Shards leave that to the merge.
    default: "true"
  artifact:
    description: The name under which the reports are uploaded. Empty uploads nothing.
    default: aftermath-report

outputs:
  verdict:
    description: pass, fail or inconclusive; error when the input was bad.
    value: ${{ steps.gate.outputs.verdict }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false

    - name: Build Aftermath
      shell: bash
      run: |
        go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -o "$RUNNER_TEMP/aftermath-bin/aftermath" ./cmd/aftermath
        echo "$RUNNER_TEMP/aftermath-bin" >>"$GITHUB_PATH"

    # Inputs reach the script as variables, so that a branch's name is never read as shell.
    - name: Run the gate
      id: gate
      shell: bash
      env:
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_OUT: ${{ inputs.out }}
        INPUT_ANNOTATE: ${{ inputs.annotate }}
      run: |
        repo() { git -C "$INPUT_DIRECTORY" "$@"; }
        output=(--out "$INPUT_OUT")
        [[ $INPUT_ANNOTATE != true || -n $INPUT_SHARD ]] || output+=(--annotate)
        if [[ -n $INPUT_MERGE ]]; then
          if [[ -n $INPUT_AGAINST$INPUT_BASELINE$INPUT_SHARD$INPUT_ARGS ]]; then
            echo "::error::against, baseline, shard and args belong on the shards' jobs, and not with merge"
            exit 2
          fi
          command=(merge "${output[@]}" -- "$INPUT_MERGE"/*/)
        else
          command=(run "${output[@]}")
          if [[ -n $INPUT_AGAINST ]]; then
            if ! repo rev-parse --verify --quiet --end-of-options "$INPUT_AGAINST^{commit}" >/dev/null; then
              fetch=(fetch --no-tags)
              [[ $(repo rev-parse --is-shallow-repository) == false ]] || fetch+=(--depth=1)
              repo "${fetch[@]}" -- origin "${INPUT_AGAINST#origin/}"
              INPUT_AGAINST=$(repo rev-parse FETCH_HEAD)
            fi
            command+=(--against "$INPUT_AGAINST")
          fi
          [[ -z $INPUT_BASELINE ]] || command+=(--baseline "$INPUT_BASELINE")
          [[ -z $INPUT_SHARD ]] || command+=(--shard "$INPUT_SHARD")
          read -r -a flags <<<"${INPUT_ARGS//$'\n'/ }"
          command+=("${flags[@]}" -- "$INPUT_DIRECTORY")
        fi

        # An earlier run's summary must not stand in for this one's.
        rm -f -- "$INPUT_OUT/summary.md"
        status=0
        aftermath "${command[@]}" || status=$?
        verdicts=(pass fail error inconclusive)
        echo "verdict=${verdicts[status]:-error}" >>"$GITHUB_OUTPUT"
        if [[ -f $INPUT_OUT/summary.md ]]; then
          cat -- "$INPUT_OUT/summary.md" >>"$GITHUB_STEP_SUMMARY"
        fi
        exit "$status"

    - name: Upload the reports
      if: ${{ !cancelled() && inputs.artifact != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
        include-hidden-files: true
        if-no-files-found: ignore
