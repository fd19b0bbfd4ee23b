# shellcheck shell=sh

# show_next_kernel BOOT_DIRECTORY: the boot loader's choice where it has made one, else the newest of the running flavour.
show_next_kernel() (
  chosen=$(grubby --default-kernel 2>/dev/null | sed -n 's,.*/vmlinuz-,,p')
  if [ -z "$chosen" ] && grep -qs 'set default=.*saved_entry' "$1"/grub*/grub.cfg; then
    chosen=$(cat "$1"/grub*/grubenv 2>/dev/null | sed -n 's/^saved_entry=.*>gnulinux-\(.*\)-advanced-.*/\1/p' | head -n 1)
  fi
  flavour=$(uname -r | sed -n 's/^[^-]*-[0-9.]*-/-/p')
  for file in "$1"/vmlinuz-"${chosen:-}"* "$1"/Image-"${chosen:-}"*; do
    case ${file##*/} in
      *-rescue-* | *.hmac | *.gz) ;;
      *"$flavour") if [ -e "$file" ]; then basename "$file" | cut -d - -f 2-; fi ;;
    esac
  done | sort -t - -k 1,1V -k 2,2V | tail -n 1
)
