# Needs a runner that reaches the hosts, and these of the repository:
#   variables  E2E_SERVERS, E2E_GPU_HOSTS and E2E_IMAGE, as scripts/e2e-rke2 describes them; E2E_RUNNER, a label
#   secrets    E2E_SSH_KEY; SCC_CREDENTIALS, a registered host's; REGISTRY_AUTH, an auth.json that may push the image
name: End to end on SLES with RKE2

on:
  workflow_dispatch:
    inputs:
      versions:
        description: Two releases of the driver, for the images that are built
        default: 580.95.05 580.105.08
      suse-branch:
        description: A branch that SUSE has an image of, for the hosts' kernel
        default: "595"

permissions:
  contents: read

# There is one set of hosts.
concurrency: e2e-rke2

jobs:
  e2e:
    runs-on: ${{ vars.E2E_RUNNER || 'ubuntu-24.04' }}
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
        with:
          toolchain: "1.95"
      - run: cargo build --locked
      - name: Run the suite
        env:
          E2E_SERVERS: ${{ vars.E2E_SERVERS }}
          E2E_GPU_HOSTS: ${{ vars.E2E_GPU_HOSTS }}
          E2E_IMAGE: ${{ vars.E2E_IMAGE }}
          E2E_VERSIONS: ${{ inputs.versions }}
          E2E_SUSE_BRANCH: ${{ inputs.suse-branch }}
          E2E_CREDENTIALS: ${{ runner.temp }}/SCCcredentials
          E2E_SETTINGS: ${{ runner.temp }}/settings.yaml
          REGISTRY_AUTH_FILE: ${{ runner.temp }}/auth.json
          SHEERLEG: target/debug/sheerleg
          SSH_KEY: ${{ secrets.E2E_SSH_KEY }}
          SCC_CREDENTIALS: ${{ secrets.SCC_CREDENTIALS }}
          REGISTRY_AUTH: ${{ secrets.REGISTRY_AUTH }}
        run: |
          (
            umask 077
            printenv SSH_KEY >"$RUNNER_TEMP/key"
            printenv SCC_CREDENTIALS >"$E2E_CREDENTIALS"
            printenv REGISTRY_AUTH >"$REGISTRY_AUTH_FILE"
          )
          echo "ssh: {key: '$RUNNER_TEMP/key'}" >"$E2E_SETTINGS"
          env -u SSH_KEY -u SCC_CREDENTIALS -u REGISTRY_AUTH scripts/e2e-rke2
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: e2e-rke2
          path: target/e2e-rke2
