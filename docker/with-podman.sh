#!/bin/sh
# Runs a command against a private podman engine, for machines with no Docker and no image registry.
#
#     sudo docker/with-podman.sh FOLDER COMMAND...
#
# Needs podman, runc and debootstrap. FOLDER keeps the engine's images from run to run. A minimal Debian
# with Python stands in for the Dockerfile's base image.
set -eu
mkdir -p "$1"
folder=$(cd "$1" && pwd)
shift
base=docker.io/library/$(sed -n 's/^FROM //p' "$(dirname "$0")/../Dockerfile")

cat > "$folder/containers.conf" <<END
[containers]
netns = "none"
default_ulimits = []
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
tmp_dir = "$folder/tmp"
END
cat > "$folder/storage.conf" <<END
[storage]
driver = "overlay"
graphroot = "$folder/images"
runroot = "$folder/run"
END
export CONTAINERS_CONF="$folder/containers.conf" CONTAINERS_STORAGE_CONF="$folder/storage.conf"

if ! podman image exists "$base"; then
    [ -d "$folder/root" ] ||
        debootstrap --variant=minbase --include=python3-pip,python3-venv,python-is-python3,ca-certificates \
            bookworm "$folder/root"
    rm -f "$folder"/root/usr/lib/python3*/EXTERNALLY-MANAGED
    # The build trusts what this machine trusts, as it must behind a proxy.
    cp /etc/ssl/certs/ca-certificates.crt "$folder/root/etc/ssl/certs/"
    tar -C "$folder/root" -c . | podman import --change "ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin" - "$base"
fi

rm -f "$folder/socket"
podman system service --time 0 "unix://$folder/socket" 2> "$folder/engine.log" &
engine=$!
trap 'kill $engine' EXIT
while [ ! -S "$folder/socket" ]; do kill -0 $engine; sleep 0.1; done
DOCKER_HOST="unix://$folder/socket" DOCKER_BUILDKIT=0 "$@"
