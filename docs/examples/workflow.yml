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
      actions: read # only for the SARIF upload
      security-events: write # only for the SARIF upload
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: dibs/dibs@main # pin this too, to a release's tag or commit
        id: dibs
        with:
          peers: |
            acme/billing
            acme/platform
          token: ${{ secrets.DIBS_PEERS_TOKEN }} # only for private peers
          sarif-file: dibs.sarif
      # A merge queue's branch may be gone before the upload, which would then fail.
      - if: ${{ !cancelled() && github.event_name != 'merge_group' && steps.dibs.outputs.report != '' }}
        uses: github/codeql-action/upload-sarif@8aad20d150bbac5944a9f9d289da16a4b0d87c1e # v4.36.2
        with:
          sarif_file: dibs.sarif
          category: dibs
