# Needs the repository variable AWS_ROLE: a role with the policy of docs/aws.md that trusts GitHub's OIDC provider,
# and allows sessions of 3 hours.
name: End to end on AWS

on:
  workflow_dispatch:
    inputs:
      region:
        description: The region, which needs a quota of 12 vCPUs for G instances
        default: us-west-2

permissions:
  contents: read
  id-token: write

jobs:
  e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        os: [rocky-9, amazon-linux-2023, fedora-42]
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
        with:
          toolchain: "1.95"
      - run: make build-binary
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.AWS_ROLE }}
          role-duration-seconds: 10800
          aws-region: ${{ inputs.region }}
      - run: make e2e-aws
        env:
          E2E_OS: ${{ matrix.os }}
      - name: Remove what a cancelled run has left
        if: always()
        run: |
          shopt -s nullglob
          for file in target/e2e-aws/*.yaml; do target/debug/sheerleg down --yes -f "$file"; done
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: e2e-${{ matrix.os }}
          path: target/e2e-aws
