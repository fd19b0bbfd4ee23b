# nvidia.github.io/gpu-operator: a stand-in for the chart, and a driver image for Rocky 9 that only sleeps.
# needs: debian-programs
# reads: lib/image.sh files/gpu-operator
# shellcheck shell=bash source-path=SCRIPTDIR/..
. "$SOURCE/lib/image.sh"
charts=www/nvidia.github.io/gpu-operator/stable
archive=$charts/gpu-operator-v26.3.99.tgz

mkdir -p $charts
tar -czf $archive -C "$SOURCE/files" gpu-operator
echo "entries: {gpu-operator: [{version: v26.3.99, digest: $(sha256sum <$archive | cut -d ' ' -f 1)}]}" >$charts/index.yaml

install -D "$PARTS/debian-programs/busybox/usr/bin/busybox" "$SCRATCH/driver/busybox"
publish_image nvidia/idle-driver:580.65.06-rocky9 '{"Entrypoint": ["/busybox", "sleep", "86400"]}' "$SCRATCH/driver"
