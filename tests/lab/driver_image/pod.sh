# shellcheck shell=sh
# What the operator and a kubelet do to a driver container, and what they must then find.
# The container outlives each `nvidia-driver init`, so that a test can see what that leaves.

# furnish KERNEL: the mounts of the operator's DaemonSet, and a Tesla T4.
furnish() {
    mkdir -p /run/gpu /run/nvidia /lib/firmware "/run/host/lib/modules/$1/kernel"
    echo "$1" >/run/gpu/kernel
    touch "/run/host/lib/modules/$1/kernel/video.ko" "/run/host/lib/modules/$1/modules.order"
    for directory in /sys/module /sys/bus /sys/class /run/nvidia /lib/firmware; do mount -t tmpfs pod $directory; done
    mount --make-shared /run/nvidia
    mkdir -p /sys/module/firmware_class/parameters
    echo >/sys/module/firmware_class/parameters/path
    set_device gpu 0x030200 0x1eb8
}

# set_device NAME CLASS ID
set_device() {
    mkdir -p "/sys/bus/pci/devices/$1"
    echo 0x10de >"/sys/bus/pci/devices/$1/vendor"
    echo "$2" >"/sys/bus/pci/devices/$1/class"
    echo "$3" >"/sys/bus/pci/devices/$1/device"
}

# until_true PID COMMAND...: for as long as that process lives, and a minute at most.
until_true() (
    set +x
    pid=$1 deadline=$(($(date +%s) + 60))
    shift
    until "$@"; do
        grep -qs . "/proc/$pid/cmdline" && [ "$(date +%s)" -lt $deadline ] || exit 1
        sleep 0.1
    done
)

startup_probe() {
    [ -f /sys/module/nvidia/refcnt ] && grep -qsx Ready /run/nvidia/validations/.driver-daemons-status &&
        nvidia-smi && touch /run/nvidia/validations/.driver-ctr-ready
}

# start VARIABLE=VALUE...
start() {
    rm -f /run/gpu/log
    env "$@" nvidia-driver init >/run/gpu/log 2>&1 &
    driver=$!
    until_true $driver grep -qs 'is ready' /run/gpu/log || { cat /run/gpu/log && false; }
    startup_probe
}

stop() {
    kill -TERM "$driver"
    wait "$driver" || { cat /run/gpu/log && false; }
    nothing_is_left
}

nothing_is_left() {
    [ "$(ls /sys/module)" = firmware_class ]
    [ "$(ls -A /run/nvidia/validations)" = '' ]
    [ "$(grep -c /run/nvidia/driver /proc/self/mounts)" = 0 ]
    [ "$(find /run/gpu -name '*-holds-the-gpu')" = '' ]
    mountpoint /run/nvidia
    mountpoint /lib/firmware
}

# fails_with PHRASE COMMAND...
fails_with() {
    phrase=$1
    shift
    if printed=$("$@" 2>&1); then false; fi
    echo "$printed" | grep -F "$phrase"
}

installs_is_ready_and_shuts_down() {
    start
    [ "$(cat /sys/module/nvidia/version)" = 580.95.05 ]
    [ "$(cat /sys/module/nvidia/license)" = 'Dual MIT/GPL' ]
    ls /sys/module/nvidia_uvm /sys/module/nvidia_modeset /run/gpu/nvidia-persistenced-holds-the-gpu
    ls /run/nvidia/driver/usr/bin/nvidia-smi /run/nvidia/driver/usr/lib64/libnvidia-ml.so.1
    [ "$NVIDIA_VISIBLE_DEVICES" = void ]
    fails_with 'another driver container' nvidia-driver init
    startup_probe
    stop
}

takes_module_type_and_parameters() {
    printf '%s\n' '# Ours.' 'NVreg_A=1 NVreg_B=2' >/drivers/nvidia.conf
    printf uvm_c=3 >/drivers/nvidia-uvm.conf
    start KERNEL_MODULE_TYPE=proprietary
    [ "$(cat /sys/module/nvidia/license)" = NVIDIA ]
    grep 'NVreg_A=1 NVreg_B=2$' /sys/module/nvidia/parameters
    grep -x uvm_c=3 /sys/module/nvidia_uvm/parameters
    stop

    # A Tesla V100.
    set_device gpu 0x030200 0x1db4
    start KERNEL_MODULE_TYPE=auto
    [ "$(cat /sys/module/nvidia/license)" = NVIDIA ]
    stop
    set_device gpu 0x030200 0x1eb8
}

takes_over_from_a_killed_container() {
    start KERNEL_MODULE_TYPE=proprietary
    kill -KILL "$driver"
    wait "$driver" || true
    start
    [ "$(cat /sys/module/nvidia/license)" = 'Dual MIT/GPL' ]
    stop
}

runs_the_peermem_sidecar() {
    nvidia-driver probe_nvidia_peermem
    mkdir /sys/module/mlx5_core
    fails_with 'not loaded' nvidia-driver probe_nvidia_peermem
    USE_HOST_MOFED=true nvidia-driver reload_nvidia_peermem &
    sidecar=$!
    start
    until_true $sidecar nvidia-driver probe_nvidia_peermem
    kill -TERM $sidecar
    wait $sidecar
    rmdir /sys/module/mlx5_core
    stop
}

starts_fabric_manager_beside_an_nvswitch() {
    set_device switch 0x068000 0x22a3
    start
    ls /run/gpu/nv-fabricmanager-holds-the-gpu
    stop
    rm -r /sys/bus/pci/devices/switch
}

refuses_what_cannot_work() {
    fails_with 'usage: nvidia-driver' nvidia-driver load
    fails_with 'auto, open or proprietary' env KERNEL_MODULE_TYPE=other nvidia-driver init
    kernel=$(uname -r)
    echo 6.4.0-150600.23.100-default >/run/gpu/kernel
    fails_with 'driver-image build --kernel 6.4.0-150600.23.100-default' nvidia-driver init
    echo "$kernel" >/run/gpu/kernel
    nothing_is_left
}

keeps_a_driver_that_is_in_use() {
    start
    touch /run/gpu/workload-holds-the-gpu
    kill -TERM "$driver"
    if wait "$driver"; then false; fi
    grep 'the module nvidia is in use' /run/gpu/log
    mountpoint /run/nvidia/driver
    [ ! -e /run/nvidia/validations/.driver-ctr-ready ]
}

compiles_with_the_nodes_credentials() {
    fails_with 'register the node' nvidia-driver init
    fails_with 'no proprietary modules' env KERNEL_MODULE_TYPE=proprietary nvidia-driver init
    mkdir -p /etc/zypp/credentials.d
    printf '%s\n' username=SCC_node password=of-the-node >/etc/zypp/credentials.d/SCCcredentials
    start
    [ "$(cat /sys/module/nvidia/version)" = 580.65.06 ]
    stop
}
