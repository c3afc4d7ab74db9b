#!/bin/sh
# build.sh FOLDER: makes a Debian 12 machine there for qemu, with two kernels. It needs root.
# The program is not in it, so it is made again only when this script changes.
set -eu
folder=$1
stamp=$(cksum <"$0")
[ "$(cat "$folder/stamp" 2>/dev/null)" != "$stamp" ] || exit 0
rm -rf "$folder/root" "$folder/stamp" "$folder/key" "$folder/disk"
mkdir -p "$folder"
root=$folder/root

packages=systemd-sysv,udev,kmod,dbus-user-session,libpam-systemd,openssh-server,sudo,procps
packages=$packages,podman,crun,uidmap,slirp4netns,busybox-static,bpftool,git,tmux,ca-certificates
packages=$packages,linux-image-cloud-amd64,linux-image-6.12-cloud-amd64,tiny-initramfs
sources=$(find /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources 2>/dev/null || true)
# shellcheck disable=SC2086 # a file each
mmdebstrap --quiet --variant=essential --include="$packages" \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/usr/share/man/*' bookworm "$root" $sources

ssh-keygen -q -t ed25519 -N '' -C '' -f "$folder/key"
cp "$folder/key.pub" "$root/etc/ssh/authorized_keys"
cat >"$root/etc/ssh/sshd_config.d/guest.conf" <<END
AuthorizedKeysFile /etc/ssh/authorized_keys
MaxSessions 100
END
cat >"$root/etc/systemd/network/guest.network" <<END
[Match]
Name=e*
[Network]
Address=192.168.76.15/24
Gateway=192.168.76.2
END
echo guest >"$root/etc/hostname"
echo '127.0.0.1 localhost guest' >"$root/etc/hosts"
echo 'nameserver 192.168.76.15' >"$root/etc/resolv.conf"
for user in alice bob; do
    chroot "$root" useradd -m -s /bin/bash $user
    # podman 4.3 would fall back on vfs, which copies the image for every container.
    mkdir -p "$root/home/$user/.config/containers"
    printf '[storage]\ndriver = "overlay"\n' >"$root/home/$user/.config/containers/storage.conf"
    chroot "$root" chown -R $user: /home/$user
done
chroot "$root" systemctl --quiet enable systemd-networkd
chroot "$root" systemctl --quiet mask getty.target systemd-networkd-wait-online.service

for version in 6.1 6.12; do
    cp "$root/boot/vmlinuz-$version".* "$folder/linux-$version"
done
mke2fs -q -t ext4 -d "$root" "$folder/disk" 3G >/dev/null
rm -rf "$root"
echo "$stamp" >"$folder/stamp"
