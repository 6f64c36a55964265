# Save as .github/workflows/dibs.yml.
name: dibs

on:
  pull_request:
  merge_group:
  push:
    branches: [main] # fills the cache that pull requests start from

permissions:
  contents: read

jobs:
  dibs:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      security-events: write # only for the SARIF upload
    steps:
      - uses: actions/checkout@v7
      - uses: dibs/dibs@main
        id: dibs
        with:
          peers: |
            acme/billing
            acme/platform
          token: ${{ secrets.DIBS_PEERS_TOKEN }} # only for private peers
          sarif-file: dibs.sarif
      - if: ${{ !cancelled() && steps.dibs.outputs.report != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: dibs.sarif
          category: dibs
