#!/bin/sh
# Builds the virtual machine of e2e/cgroupv2: Debian's cloud kernel, and a disk
# with systemd and AppArmor. Only QEMU and the build tools are installed here.
# shellcheck disable=SC2016 # apt and mmdebstrap expand the quoted variables
set -eu

dir=${XDG_CACHE_HOME:-$HOME/.cache}/bulkhead-test/cgroupv2
stamp=$dir/built-$(cksum <"$0" | cut -d' ' -f1)

if [ "$(dpkg --print-architecture)" != amd64 ]; then
	echo "cgroupv2: the virtual machine is built on amd64 only" >&2
	exit 0
fi
if ! command -v qemu-system-x86_64 >/dev/null || [ ! -e "$stamp" ]; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		qemu-system-x86 mmdebstrap debian-archive-keyring e2fsprogs >/dev/null
fi
[ -e "$stamp" ] && exit 0

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
cd "$work"

kernel=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p')
apt-get -qq -o APT::Sandbox::User=root download "$kernel"
dpkg-deb --extract ./linux-image-*.deb kernel

# From this machine's Debian mirror. Trixie is the first release with AppArmor 4,
# whose language the profile for user namespaces needs.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Created-By: Packages' | head -n 1)
mmdebstrap --quiet --variant=essential --include=systemd,dbus,libpam-systemd,apparmor,kmod,mount,passwd,sudo \
	--customize-hook='chroot "$1" useradd --create-home --uid 1000 user' trixie root "$mirror"
cp -a "$(find kernel -maxdepth 3 -name modules)" root/usr/lib/
chroot root depmod "${kernel#linux-image-}"

rm -rf "$dir"
mkdir -p "$dir"
cp kernel/boot/vmlinuz-* "$dir/kernel"
mke2fs -q -t ext4 -d root "$dir/disk" 1G >/dev/null
touch "$stamp"
