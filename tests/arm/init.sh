#!/usr/bin/bash
# The first process of the emulated machine. It mounts the checkout, runs /script there, and switches the machine off.
set -euo pipefail
trap 'sync; echo o >/proc/sysrq-trigger; sleep 60' EXIT
export PATH=/usr/bin:/usr/sbin HOME=/root LANG=C.UTF-8 TERM=dumb CI=true

mkdir -p /dev /proc /sys /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /tmp
ln -s /proc/self/fd /dev/fd
ip link set lo up

# The packages are only unpacked, so this does the little that their scripts would.
ln -s gcc /usr/bin/cc
ln -s g++ /usr/bin/c++
ln -s mawk /usr/bin/awk
echo 'root:x:0:0::/root:/bin/bash' >/etc/passwd
echo arm >/proc/sys/kernel/hostname
echo '127.0.0.1 localhost arm' >/etc/hosts
ldconfig

depmod 2>/dev/null
modprobe --all virtio_pci 9pnet_virtio 9p
checkout=$(cat /checkout)
mkdir -p "$checkout"
mount -t 9p -o trans=virtio,cache=loose,msize=512000 checkout "$checkout"
cd "$checkout"
echo "$(uname -m) with pages of $(getconf PAGESIZE) bytes, and $(grep -m1 Features /proc/cpuinfo | grep -ow -e paca -e bti | xargs)"
setsid --wait bash /script
