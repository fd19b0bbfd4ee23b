# shellcheck shell=sh
# Makes a node look like a machine with a Tesla T4 and its distribution's kernel. The
# mounts are the node's own. Expects the stand-in for kmod at /usr/local/sbin/kmod.sh.

# add_device ADDRESS CLASS ID
add_device() {
    mkdir -p "/sys/bus/pci/devices/$1"
    echo 0x10de >"/sys/bus/pci/devices/$1/vendor"
    echo "$2" >"/sys/bus/pci/devices/$1/class"
    echo "$3" >"/sys/bus/pci/devices/$1/device"
}

# run_kernel UNAME
run_kernel() {
    echo "$1" >/run/gpu/kernel
    if command -v rpm >/dev/null; then
        curl --fail --silent --show-error --output /run/gpu/kernel.rpm "$(cat /run/gpu/site)/running/$1.rpm"
        rpm --upgrade --oldpackage /run/gpu/kernel.rpm
    fi
}

# give_gpu SITE
give_gpu() {
    mkdir -p /run/gpu/modules
    echo "$1" >/run/gpu/site
    chmod +x /usr/local/sbin/kmod.sh
    for program in uname dracut rmmod depmod modinfo modprobe; do ln -s kmod.sh /usr/local/sbin/$program; done
    if mountpoint --quiet /lib/modules; then umount /lib/modules; fi

    mount --bind /sys/module /run/gpu/modules
    mount --make-private /run/gpu/modules
    mount -t tmpfs gpu /sys/module
    ln -s /run/gpu/modules/* /sys/module
    rm -f /sys/module/nvidia* /sys/module/nouveau
    if [ -d /sys/bus/pci/devices ]; then mount -t tmpfs gpu /sys/bus/pci/devices; else mount -t tmpfs gpu /sys/bus; fi
    add_device 0000:00:1e.0 0x030200 0x1eb8

    id=$(sed -n 's/^ID="\?\([a-z-]*\).*/\1/p' /etc/os-release)
    # SLES has Leap's kernel.
    if [ "$id" = sles ]; then id=opensuse-leap; fi
    repository=$(printf '%s\n' '[kernels]' name=kernels "baseurl=$1/$id" gpgcheck=1 enabled=1)
    case $id in
        debian)
            echo "deb [signed-by=/usr/share/keyrings/lab.asc] $1/debian /" >/etc/apt/sources.list.d/kernels.list
            run_kernel 6.1.0-37-amd64
            ;;
        opensuse-leap) echo "$repository" >/etc/zypp/repos.d/kernels.repo && run_kernel 6.4.0-150600.23.25-default ;;
        rocky) echo "$repository" >/etc/yum.repos.d/kernels.repo && run_kernel 5.14.0-570.12.1.el9_6.x86_64 ;;
        fedora) echo "$repository" >/etc/yum.repos.d/kernels.repo && run_kernel 6.14.0-63.fc42.x86_64 ;;
        amzn) echo "$repository" >/etc/yum.repos.d/kernels.repo && run_kernel 6.12.40-63.114.amzn2023.x86_64 ;;
        *) echo "the lab has no kernel for $id" >&2 && return 1 ;;
    esac
}
