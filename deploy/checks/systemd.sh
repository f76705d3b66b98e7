#!/bin/bash
# Runs the installer and every unit under a real systemd, in a Debian Bookworm virtual machine with
# no network. The machine is emulated in software, and nothing is installed on this computer.
#
#   sudo deploy/checks/systemd.sh CACHE_FOLDER
#
# Needs x86-64 Debian with debootstrap and qemu-system-x86, and edge-classify installed for python3.
set -euo pipefail
# shellcheck source=deploy/checks/debian.sh
. "$(dirname "$0")/debian.sh"

cache=$(realpath -m "${1:?Usage: $0 CACHE_FOLDER}")
guest=$cache/guest
mkdir -p "$cache"
work=$(mktemp -d "$cache/systemd-XXXXXX")
trap 'rm -rf "$work"' EXIT

packages=systemd,systemd-sysv,udev,dbus,kmod,linux-image-amd64,python3-venv,libportaudio2
debian_tree "$guest" --include=$packages,alsa-utils,dosfstools,exfatprogs,fdisk
wheel_folder "$cache/wheels-x86_64" "[mqtt,review]" \
    --platform=manylinux2014_x86_64 --platform=manylinux_2_{27,28}_x86_64

cp -al "$guest" "$work/root"
rm -rf "$work/root/var/cache/apt/archives"
check=$work/root/check
mkdir "$check"
cp -r "$SOURCE/deploy" "$check/deploy"
cp -al "$cache/wheels-x86_64" "$check/wheels"
python3 -m edge_classify demo --out "$work/demo" >/dev/null
mkdir "$check/card"
find "$work/demo/synthetic-card" -name '*.WAV' | sort | head -n 4 | xargs cp -t "$check/card"
cat >"$work/root/etc/systemd/system/check.service" <<END
[Unit]
Requires=multi-user.target
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
ExecStart=/check/deploy/checks/systemd_guest.sh
StandardOutput=file:/dev/ttyS1
END
mkfs.ext4 -q -d "$work/root" "$work/root.img" 4G

usb_disks=()
for name in card exfat system; do
    truncate --size 64M "$work/$name.img"
    usb_disks+=(-drive "if=none,id=$name,format=raw,file=$work/$name.img")
    usb_disks+=(-device "usb-storage,drive=$name,serial=$name,removable=on")
done

# With -icount the guest's time follows its work, so it keeps up with audio however slow the host.
timeout 2h qemu-system-x86_64 -accel tcg -icount shift=0,sleep=off -rtc clock=vm \
    -cpu Nehalem -m 2G -nic none -vga none -display none -no-reboot \
    -kernel "$guest"/boot/vmlinuz-* -initrd "$guest"/boot/initrd.img-* \
    -append "root=/dev/vda rw console=ttyS0 mitigations=off systemd.unit=check.service" \
    -drive "if=virtio,format=raw,cache=unsafe,file=$work/root.img" \
    -device qemu-xhci "${usb_disks[@]}" \
    -serial "file:$cache/console.log" -serial stdio -monitor none </dev/null | tee "$work/log"
grep --quiet "All checks passed" "$work/log"
