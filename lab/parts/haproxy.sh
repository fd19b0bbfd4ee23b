# Debian's HAProxy, as a deb and as an RPM, in repositories that a test adds to
# a node's own.
# needs: keys bare-root
# reads: lib/debian.sh lib/package.sh lib/repository.sh
# shellcheck shell=bash source-path=SCRIPTDIR/..
. "$SOURCE/lib/debian.sh"
. "$SOURCE/lib/package.sh"
. "$SOURCE/lib/repository.sh"
site=www/haproxy.invalid

debian_fetch_missing bookworm "$PARTS/bare-root/root/var/lib/dpkg/status" $site/deb/amd64 haproxy
index_apt_flat $site/deb lab

mkdir "$SCRATCH/debs"
cp $site/deb/amd64/{haproxy,lib}*.deb "$SCRATCH/debs"
tree=$(new_tree)
unpack_debs "$SCRATCH/debs" "$tree"
rm -r "$tree"/etc/{init.d,default,rsyslog.d,logrotate.d}
# The RPM families' packages make the user, and start nothing.
install -D -m 644 /dev/stdin "$tree/usr/lib/sysusers.d/haproxy.conf" <<<'u haproxy - - /var/lib/haproxy'
make_rpm "$tree" $site/rpm haproxy 2.6-1 "%post -p /bin/sh" "systemd-sysusers" "ldconfig"
sign_rpms lab $site/rpm/*.rpm
index_rpms $site/rpm lab
