# shellcheck shell=sh

# scp_merge STAGE DIRECTORY
# Moves what is in STAGE into DIRECTORY, over what is there.
scp_merge() (
  stage=$1
  trap 'rm -rf "$stage"' EXIT
  cp -RPf "$stage/." "$2/"
)

# scp_kind PATH
scp_kind() {
  if [ -d "$1" ]; then echo directory; else echo other; fi
}
