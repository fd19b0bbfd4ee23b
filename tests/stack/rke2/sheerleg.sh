#!/bin/sh
# Stands in for sheerleg under the end-to-end suite. The real one judges the file, and makes the image's context.
set -eu
printf '%s ' "$1" >>"$E2E_RESULTS/commands"
file=$E2E_RESULTS/sheerleg.yaml
"$REAL" check -f "$file" >/dev/null
case $1 in
    verify)
        asked=$(sed -n 's/.*driver: {[a-z]*: \([0-9.]*\),.*/\1/p' "$file")
        echo "{\"checks\": [{\"name\": \"gpu\", \"outcome\": \"passed\", \"gpu\": {\"driver\": \"${DRIVER:-$asked}\"}}]}"
        ;;
    ssh) echo 'VERSION_ID="15.6"' ;;
    driver-image) "$REAL" "$@" --context "$(mktemp -d -p "$E2E_RESULTS")/context" ;;
esac
