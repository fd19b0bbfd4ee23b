# SUSE's base image of SLES 15 SP6, as a layer on Leap's, and what a driver image is built from:
# SUSE's public repository, the one for registered hosts, and NVIDIA's with all that an image takes.
# needs: keys opensuse-leap-15 nvidia-driver
# reads: lib/image.sh lib/package.sh lib/repository.sh files/bci-base files/sles-15/usr/lib/os-release
# shellcheck shell=bash source-path=SCRIPTDIR/..
. "$SOURCE/lib/image.sh"
. "$SOURCE/lib/package.sh"
. "$SOURCE/lib/repository.sh"
files=$SOURCE/files/bci-base
stand_ins=$PARTS/nvidia-driver/www
public='public-dl.suse.com/SUSE/Products/SLE-BCI/15-SP6/x86_64/product'
registered=driver-image/registered
cuda=www/driver-image/cuda
release=580.95.05

# add PATH TREE: an executable, from standard input.
add() {
    install -D /dev/stdin "$2$1"
}

mkdir -p www/$public www/$registered $cuda
cp "$stand_ins"/kernels.invalid/opensuse-leap/{gcc,make}-*.rpm www/$public
cp "$stand_ins"/kernels.invalid/opensuse-leap/kernel-default-devel-*.rpm www/$registered
cp "$stand_ins"/kernels.invalid/opensuse-leap/dkms-*.rpm \
    "$stand_ins"/developer.download.nvidia.com/compute/cuda/repos/sles15/x86_64/{*-G06-*.rpm,D42D0685.pub} $cuda

tree=$(new_tree)
mkdir -p "$tree/usr/bin"
ln -s mawk "$tree/usr/bin/awk"
make_rpm "$tree" www/$public gawk 1.0-1

tree=$(new_tree)
printf '%s\n' "version $release" 'license NVIDIA' | add /usr/src/nvidia-$release/nvidia.c "$tree"
add /usr/src/nvidia-$release/dkms.conf "$tree" <<<'PACKAGE_NAME="nvidia"'
make_rpm "$tree" $cuda nvidia-driver-G06 $release-1 'Requires: dkms' 'Conflicts: nvidia-open-driver-G06'

for version in 580.65.06 $release; do
    tree=$(new_tree)
    add "/usr/lib/firmware/nvidia/$version/gsp_tu10x.bin" "$tree" </dev/null
    sed "s/@RELEASE@/$version/" "$files/daemon" | add /usr/bin/nvidia-persistenced "$tree"
    make_rpm "$tree" $cuda nvidia-persistenced "$version-1"
done
tree=$(new_tree)
sed "s/@RELEASE@/$release/" "$files/daemon" | add /usr/bin/nv-fabricmanager "$tree"
make_rpm "$tree" $cuda nvidia-fabricmanager $release-1

sign_rpms lab www/$public/gawk-*.rpm $cuda/nvidia-{driver,persistenced,fabricmanager}-*.rpm
for repository in www/$public www/$registered $cuda; do index_rpms "$repository" lab; done

layer=$(new_tree)
install -D -m 644 "$SOURCE/files/sles-15/usr/lib/os-release" "$layer/usr/lib/os-release"
printf '%s\n' '[SLE_BCI]' enabled=1 autorefresh=0 type=rpm-md "baseurl=https://$public/" |
    install -D -m 644 /dev/stdin "$layer/etc/zypp/repos.d/SLE_BCI.repo"
sed "s,@REPOSITORY@,https://$ADDRESS/$registered/," "$files/container-suseconnect" |
    add /usr/lib/zypp/plugins/services/container-suseconnect-zypp "$layer"
for program in uname depmod modprobe rmmod; do add /usr/local/sbin/$program "$layer" <"$files/kmod"; done
# Whiteouts. SUSE's image promises no awk.
for path in etc/zypp/repos.d/.wh.repo-oss.repo usr/bin/.wh.awk; do add /$path "$layer" </dev/null; done

# Not with publish_image: buildah needs a history, as real images have, to build in stages.
mkdir -p "$STORE"
cp --archive --link "$PARTS"/opensuse-leap-15/registry/docker/registry/v2/blobs "$STORE"
repository=$STORE/repositories/bci/bci-base
leap=$(cat "$PARTS"/opensuse-leap-15/registry/docker/registry/v2/repositories/lab/*/_manifests/tags/latest/current/link)
layers=$(jq -c '.layers[]' "$STORE/blobs/sha256/${leap:7:2}/${leap:7}/data" && tar -c -C "$layer" . | store_blob layer.v1.tar)
config=$(jq -sc '{
    architecture: "amd64", os: "linux", config: {Env: ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"]},
    rootfs: {type: "layers", diff_ids: map(.digest)}, history: map({created: (now | todate), created_by: "lab"})
}' <<<"$layers" | store_blob config.v1+json)
for digest in $(jq -r .digest <<<"$layers$config"); do link_blob "$repository/_layers/${digest/://}" "$digest"; done
digest=$(jq -sc --argjson config "$config" '{
    schemaVersion: 2, mediaType: "application/vnd.oci.image.manifest.v1+json", $config, layers: .
}' <<<"$layers" | store_blob manifest.v1+json | jq -r .digest)
link_blob "$repository/_manifests/revisions/${digest/://}" "$digest"
link_blob "$repository/_manifests/tags/15.6/current" "$digest"
