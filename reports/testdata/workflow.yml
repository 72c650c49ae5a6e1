# Uses every input and output of action.yml, for actionlint to check.
name: Aftermath
on: [pull_request]
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          directory: fixtures/demo/correct
          against: ${{ github.event.pull_request.base.sha }}
          baseline: ""
          shard: ${{ matrix.shard }}/2
          args: --strict --runs 100
          out: reports
          artifact: aftermath-shard-${{ matrix.shard }}
  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: aftermath-shard-*
          path: shards
      - id: aftermath
        uses: ./
        with:
          merge: shards
      - if: ${{ !cancelled() }}
        run: echo "The verdict is $VERDICT"
        env:
          VERDICT: ${{ steps.aftermath.outputs.verdict }}
