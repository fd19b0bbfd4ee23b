# SLES 15 SP6: Leap's root and packages under SLES's identity, registered, with the
# Basesystem and Containers modules as signed repositories of updates.suse.com.
# needs: keys opensuse-leap-15
# reads: lib/image.sh lib/repository.sh lib/root.sh files/sles-15
# shellcheck shell=bash source-path=SCRIPTDIR/..
. "$SOURCE/lib/image.sh"
. "$SOURCE/lib/repository.sh"
. "$SOURCE/lib/root.sh"
leap=$PARTS/opensuse-leap-15
basesystem=www/updates.suse.com/SUSE/Products/SLE-Module-Basesystem/15-SP6/x86_64/product
containers=${basesystem/Basesystem/Containers}

mkdir -p $basesystem "$containers/x86_64"
cp --archive --link "$leap"/www/download.opensuse.org/distribution/leap/15.6/repo/oss/x86_64 $basesystem
mv $basesystem/x86_64/containerd-*.rpm "$containers/x86_64"
index_rpms $basesystem lab
index_rpms "$containers" lab

# The one layer of Leap's image is its only large blob.
mkdir "$ROOT"
tar -x --numeric-owner -C "$ROOT" -f "$(find "$leap/registry" -name data -size +1M)"
rm "$ROOT"/etc/{zypp/repos.d/*.repo,products.d/baseproduct}
cp -r --remove-destination "$SOURCE/files/sles-15/." "$ROOT"
ln -s SLES.prod "$ROOT/etc/products.d/baseproduct"
in_root SUSEConnect --regcode lab
in_root SUSEConnect --product sle-module-containers/15.6/x86_64
publish_image lab/sles-15:latest '{"Cmd": ["bash"]}' "$ROOT"
