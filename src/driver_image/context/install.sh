# shellcheck shell=sh

# Puts the driver's user space, its firmware and the source of its modules into a SLES container image.

require_service_pack() (
  # shellcheck source=/dev/null
  . /etc/os-release
  [ "$ID $VERSION_ID" = "sles $1" ] ||
    fail "the base image is $ID $VERSION_ID, and the tag would say sles $1" "give --base an image of SLES $1"
)

# mirror_repositories FROM TO...: longest FROM first. It lasts, for the node's sake, and base images have no awk.
mirror_repositories() (
  for file in /etc/zypp/repos.d/*.repo; do
    [ -f "$file" ] || continue
    lines=$(cat "$file")
    echo "$lines" | while IFS= read -r line; do mirrored_line "$line" "$@"; done >"$file"
  done
)

mirrored_line() (
  line=$1
  shift
  while [ $# -gt 1 ]; do
    case $line in
      baseurl="$1"*) line=baseurl=$2${line#baseurl="$1"} && break ;;
    esac
    shift 2
  done
  printf '%s\n' "$line"
)

# Not the rest of /etc/zypp: on a registered SLES, the engine mounts that machine's credentials there.
remember_repositories() {
  mkdir -p /etc/zypp/repos.d /etc/zypp/services.d /opt/nvidia-driver/zypp
  cp -a /etc/zypp/repos.d /etc/zypp/services.d /opt/nvidia-driver/zypp/
}

# install_missing_tools COMMAND:PACKAGE...
install_missing_tools() (
  for tool in "$@"; do
    shift
    command -v "${tool%:*}" >/dev/null || set -- "$@" "${tool#*:}"
  done
  [ $# = 0 ] || install_packages "$@"
)

# install_image_driver WANTED OPEN PROPRIETARY FABRIC_MANAGER USER_SPACE...: all but the first are packages.
install_image_driver() (
  wanted=$1 open=$2 proprietary=$3 fabric_manager=$4
  shift 4
  offered=$(list_offered_packages "$open" "$proprietary" "$fabric_manager" "$@")
  offered=$(echo "$offered" | as_driver_listing)
  release=$(complete_driver_releases "$offered" "$wanted" "$open" "$@" | head -n 1)
  if [ -z "$release" ]; then
    others=$(complete_driver_releases "$offered" '' "$open" "$@" | head -n 12 | xargs)
    fail "NVIDIA's repository has no release $wanted of $open $*; it has: ${others:-none}" 'name one that it has'
  fi
  user_space=$(for name in "$@" "$fabric_manager"; do listed_driver_package "$offered" "$name" "$release" || true; done)

  # The tag does not say which modules, so the image has both. Their packages exclude each other.
  if modules=$(listed_driver_package "$offered" "$proprietary" "$release"); then
    take_module_source proprietary "$release" "$modules" "$user_space"
    rpm --erase --nodeps --noscripts "$proprietary" 2>/dev/null
  fi
  take_module_source open "$release" "$(listed_driver_package "$offered" "$open" "$release")" "$user_space"

  # The operator mounts a directory of the host over /lib/firmware.
  mkdir -p /opt/nvidia-driver/firmware
  if [ -d /lib/firmware/nvidia ]; then mv /lib/firmware/nvidia /opt/nvidia-driver/firmware/; fi
  echo "$release" >/opt/nvidia-driver/release
)

# take_module_source FLAVOUR RELEASE MODULE_PACKAGE OTHER_PACKAGES
take_module_source() {
  install_driver_release "$2" "$(printf '%s\n' "$3" "$4")"
  mkdir -p "/opt/nvidia-driver/source/$1"
  mv /usr/src/nvidia*-"$2" "/opt/nvidia-driver/source/$1/" ||
    fail "${3% *} holds no source for DKMS" 'take another release of the driver'
  # The package's script may have built for this machine's kernel, and made a signing key.
  rm -rf /var/lib/dkms/nvidia* /var/lib/dkms/mok.* /lib/modules/*/updates/nvidia* /lib/modules/*/extra/nvidia*
}

# zypper keeps the addresses that SUSE gave it, and those hold tokens.
forget_repositories() {
  rm -rf /etc/zypp/repos.d /etc/zypp/services.d /var/cache/zypp/* /var/log/zypp* /var/log/suseconnect.log \
    /var/lib/zypp/AnonymousUniqueId /var/tmp/zypp.* /var/tmp/TmpDir.* /var/tmp/TmpFile.*
  mv /opt/nvidia-driver/zypp/* /etc/zypp/
  rmdir /opt/nvidia-driver/zypp
}

# The password goes through a pipe, since every user of this machine can see an argument. A mount enters no layer.
refuse_copies_of_credentials() (
  copies=$(cat /run/secrets/SCCcredentials /run/secrets/credentials.d/SCCcredentials /etc/zypp/credentials.d/SCCcredentials 2>/dev/null |
    sed -n 's/^ *password *= *\([[:graph:]]\{8,\}\).*/\1/p' |
    grep -rlsF -D skip -f - /etc /home /opt /root /tmp /usr/local /var |
    grep -vxF "$(cut -d ' ' -f 2 /proc/self/mounts)" | xargs)
  [ -z "$copies" ] ||
    fail "the password of SCCcredentials is in $copies, so the image is not kept" 'use a base image that keeps no copy of it'
)
