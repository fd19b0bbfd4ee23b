# shellcheck shell=sh

# What the GPU Operator runs in its driver pod, which is privileged and sees the host's processes.

nvidia_driver() {
  case $* in
    init) run_driver ;;
    reload_nvidia_peermem) run_peermem ;;
    probe_nvidia_peermem) peermem_is_healthy ;;
    *) echo 'usage: nvidia-driver init | reload_nvidia_peermem | probe_nvidia_peermem' >&2 && exit 2 ;;
  esac
}

run_driver() {
  kernel=$(uname -r) release=$(cat /opt/nvidia-driver/release)
  choose_flavour
  mkdir -p /run/nvidia/validations
  exec 9>>/run/nvidia/nvidia-driver.pid
  flock -n 9 || fail 'another driver container runs on this node' 'delete the other pod'
  echo $$ >/run/nvidia/nvidia-driver.pid
  trap stop_driver EXIT
  trap 'exit 0' HUP INT QUIT TERM

  # What a container that was killed has left.
  stop_driver
  set_daemons_status NotReady
  interruptibly install_modules
  # First, since the kernel looks for the GPU's firmware there.
  share_root
  load_modules
  start_daemons 9>&-
  label_devices
  set_daemons_status Ready
  echo "driver $release ($flavour) is ready on kernel $kernel"
  interruptibly sleep infinity
}

# A shell hears a signal only between commands, or while it waits.
interruptibly() {
  "$@" 9>&- &
  child=$!
  wait "$child"
  child=
}

# The operator's startup probe reads it.
set_daemons_status() {
  echo "$1" >/run/nvidia/validations/.driver-daemons-status
}

# nvidia_devices CLASS: prints their ids.
nvidia_devices() (
  for device in /sys/bus/pci/devices/*; do
    if grep -qsx 0x10de "$device/vendor" && grep -qs "^$1" "$device/class"; then cat "$device/device"; fi
  done
)

choose_flavour() {
  flavour=${KERNEL_MODULE_TYPE:-auto}
  case $flavour in
    # The open modules need Turing, whose ids begin at 0x1e00.
    auto) if nvidia_devices 0x03 | grep -qE '^0x(0|1[0-9a-d])'; then flavour=proprietary; else flavour=open; fi ;;
    open | proprietary) ;;
    *) fail "KERNEL_MODULE_TYPE is $flavour" 'set it to auto, open or proprietary' ;;
  esac
  [ -d "/opt/nvidia-driver/source/$flavour" ] ||
    fail "driver $release has no $flavour modules" 'change gpu.driver.modules, or take an older branch'
}

install_modules() {
  if [ ! -d /opt/nvidia-driver/modules ]; then
    # nvidia-peermem works only if it is built beside the network driver's headers.
    if [ "${GPU_DIRECT_RDMA_ENABLED:-}" = true ]; then ln -sfn /run/mellanox/drivers/usr/src/ofa_kernel /usr/src/ofa_kernel; fi
    install_kernel_build_tree "$kernel"
    compile_modules "$kernel" "$flavour"
  elif [ ! -d "/opt/nvidia-driver/modules/$kernel" ]; then
    fail "this image is for kernel $(ls /opt/nvidia-driver/modules), and the node runs $kernel" \
      "build one with: sheerleg driver-image build --kernel $kernel"
  fi
  mkdir -p "/lib/modules/$kernel/updates"
  cp "/opt/nvidia-driver/modules/$kernel/$flavour"/* "/lib/modules/$kernel/updates/"
  # They depend on some of the kernel's own. The operator mounts those only for a precompiled image.
  for theirs in "/run/host/lib/modules/$kernel" "/proc/1/root/lib/modules/$kernel"; do
    if [ -d "$theirs/kernel" ]; then
      cp -a "$theirs/kernel" "$theirs"/modules.* "/lib/modules/$kernel/"
      break
    fi
  done
  depmod -a "$kernel"
}

# The toolkit and the validator take the driver's files from there.
share_root() {
  mkdir -p /lib/firmware /run/nvidia/driver
  cp -R /opt/nvidia-driver/firmware/. /lib/firmware/
  mount --make-runbindable /sys
  mount --make-private /sys
  mount --rbind / /run/nvidia/driver

  search_path=/sys/module/firmware_class/parameters/path
  case $(cat $search_path) in
    '' | /run/nvidia/driver/lib/firmware) printf %s /run/nvidia/driver/lib/firmware >$search_path ;;
    *) echo "warning: the kernel looks for firmware in $(cat $search_path), and may not find the GPU's" ;;
  esac
}

# load_module ROOT NAME PARAMETER...: then those that the operator's kernelModuleConfig mounts.
load_module() (
  set -f
  root=$1 name=$2
  shift 2
  # The packages' own settings are for a desktop, and SLES would refuse a module that SUSE does not support.
  # shellcheck disable=SC2046
  modprobe --config /dev/null --dirname "$root" "$name" "$@" $(grep -sv '^ *#' "/drivers/$name.conf") ||
    fail "the kernel refused the module $name" "read dmesg on the node; under Secure Boot it refuses these modules, which are not signed"
)

load_modules() {
  # Otherwise the kubelet counts the memory of a Grace Hopper's GPU as the node's.
  if [ "${release%%.*}" -ge 580 ]; then set -- NVreg_CoherentGPUMemoryMode=driver; fi
  load_module / nvidia "$@"
  load_module / nvidia-uvm
  load_module / nvidia-modeset
}

start_daemons() {
  nvidia-persistenced --persistence-mode
  if grep -qs SW_MNG /sys/class/infiniband/*/device/vpd; then
    fail 'this machine has NVLink 5 switches, and this image has no subnet manager for them' \
      "use SUSE's image, or set gpu.driver.managedBy to host"
  fi
  if nvidia_devices 0x0680 | grep -q .; then
    command -v nv-fabricmanager >/dev/null ||
      fail "this machine has an NVSwitch, and NVIDIA has no Fabric Manager for $release" 'take a release for data centres'
    nv-fabricmanager -c /usr/share/nvidia/nvswitch/fabricmanager.cfg
  fi
}

label_devices() {
  if [ -e /proc/1/root/sys/fs/selinux/enforce ]; then chcon -R -t container_file_t /run/nvidia/driver/dev; fi
}

stop_driver() {
  if [ -n "${child:-}" ]; then kill "$child" 2>/dev/null || true; fi
  # With that state, the operator would leave the modules loaded for a next container to take over.
  rm -f /run/nvidia/validations/.driver-ctr-ready /run/nvidia/validations/.driver-daemons-status \
    /run/nvidia/nvidia-driver.state
  stop_daemon nv-fabricmanager /var/run/nvidia-fabricmanager/nv-fabricmanager.pid
  stop_daemon nvidia-persistenced /var/run/nvidia-persistenced/nvidia-persistenced.pid
  for module in nvidia_peermem nvidia_drm nvidia_modeset nvidia_uvm nvidia; do
    if [ -d /sys/module/$module ] && ! rmmod $module; then
      trap - EXIT
      fail "the module $module is in use" 'stop what uses the GPUs on this node, or reboot it'
    fi
  done
  if grep -q ' /run/nvidia/driver ' /proc/self/mounts; then umount --lazy --recursive /run/nvidia/driver; fi
}

# stop_daemon PROGRAM PID_FILE: the file may be an earlier container's, and its number another process's by now.
stop_daemon() (
  pid=$(cat "$2" 2>/dev/null) || exit 0
  is_running() { grep -qsF "$1" "/proc/$pid/cmdline"; }
  if is_running "$1"; then kill "$pid" || true; fi
  deadline=$(($(date +%s) + 10))
  while is_running "$1" && [ "$(date +%s)" -lt $deadline ]; do sleep 0.1; done
  rm -f "$2"
)

network_driver_is_ready() {
  if [ "${USE_HOST_MOFED:-}" = true ]; then [ -d /sys/module/mlx5_core ]; else [ -f /run/mellanox/drivers/.driver-ready ]; fi
}

# A new network driver unloads the module. The liveness probe then has this container started again.
run_peermem() {
  trap 'kill "${child:-}" 2>/dev/null || true; exit 0' HUP INT QUIT TERM
  echo 'waiting for the network driver and the GPU driver'
  until network_driver_is_ready && [ -f /run/nvidia/validations/.driver-ctr-ready ]; do interruptibly sleep 1; done
  load_module /run/nvidia/driver nvidia-peermem
  echo 'nvidia-peermem is loaded'
  interruptibly sleep infinity
}

peermem_is_healthy() {
  [ ! -d /sys/module/mlx5_core ] || [ -d /sys/module/nvidia_peermem ] ||
    fail 'nvidia-peermem is not loaded' 'the operator starts its container again'
}
