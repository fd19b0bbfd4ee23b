# shellcheck shell=sh

# Compiles the driver's modules into /opt/nvidia-driver/modules/KERNEL/FLAVOUR, as the image is built or on a node.

# install_kernel_build_tree KERNEL: `uname -r` has the flavour where the package has its rebuild counter.
install_kernel_build_tree() (
  version=${1%-*} flavour=${1##*-}
  [ -e "/lib/modules/$1/build/Makefile" ] || install_packages "kernel-$flavour-devel=$version.*" ||
    fail "kernel-$flavour-devel $version cannot be installed" \
      "register the node, or give the build a registered host's --credentials; the kernel must be of the image's service pack"
  if [ ! -e "/lib/modules/$1/build" ]; then
    mkdir -p "/lib/modules/$1"
    ln -sfn "/usr/src/linux-$version-obj/$(uname -m)/$flavour" "/lib/modules/$1/build"
  fi
)

# compile_modules KERNEL FLAVOUR
compile_modules() (
  release=$(cat /opt/nvidia-driver/release)
  tree=$(ls "/opt/nvidia-driver/source/$2")
  name=${tree%-"$release"}
  echo "compiling the $2 modules of $release for kernel $1"
  cp -a "/opt/nvidia-driver/source/$2/$tree" /usr/src/
  if ! dkms install --force -m "$name" -v "$release" -k "$1"; then
    tail -n 20 "/var/lib/dkms/$name/$release/build/make.log" || true
    fail "the $2 modules of driver $release do not build for kernel $1" 'a new kernel often needs a newer driver'
  fi
  mkdir -p "/opt/nvidia-driver/modules/$1/$2"
  find "/lib/modules/$1/" \( -path '*/updates/*' -o -path '*/extra/*' \) -name 'nvidia*.ko*' \
    -exec cp -t "/opt/nvidia-driver/modules/$1/$2" {} +
  dkms remove -m "$name" -v "$release" -k "$1"
  rm -r "/usr/src/${tree:?}"
)

precompile_modules() (
  install_kernel_build_tree "$1"
  for source in /opt/nvidia-driver/source/*; do compile_modules "$1" "${source##*/}"; done
)
