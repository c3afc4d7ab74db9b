#!/bin/sh
# Makes a Debian image without an image registry, and names it $1. It reaches packages the way this
# machine's apt and npm do.
set -eu

image=$1
suite=trixie
podman image exists "$image" && exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"

# shellcheck disable=SC2016 # apt's own syntax
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
echo "registry=$(npm config get registry)" >"$work/npmrc"
authorities=$(npm config get cafile)
if [ -f "$authorities" ]; then
    echo cafile=/etc/npm-authorities.pem >>"$work/npmrc"
    cp "$authorities" "$work/npm-authorities.pem"
else
    : >"$work/npm-authorities.pem"
fi

# pip's registry is a folder. It has a stand-in for uv and no ruff, which the toolbox must bear.
printf '[global]\nno-index = true\nfind-links = /etc/wheels\n' >"$work/pip.conf"
mkdir -p "$work/wheels" "$work/uv-1.data/scripts" "$work/uv-1.dist-info"
(
    cd "$work"
    printf '#!/bin/sh\necho a stand-in for uv\n' >uv-1.data/scripts/uv
    chmod +x uv-1.data/scripts/uv
    printf 'Metadata-Version: 2.1\nName: uv\nVersion: 1\n' >uv-1.dist-info/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >uv-1.dist-info/WHEEL
    : >uv-1.dist-info/RECORD
    python3 -m zipfile --create wheels/uv-1-py3-none-any.whl uv-1.data uv-1.dist-info
)

settings="$work/npmrc $work/npm-authorities.pem $work/pip.conf $work/wheels"
mmdebstrap --variant=apt --customize-hook="copy-in $settings /etc" \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt=force-unsafe-io "$suite" "$work/root.tar" ${mirror:+"$mirror"}
podman import --quiet --change 'ENV NPM_CONFIG_GLOBALCONFIG=/etc/npmrc' \
    --change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
    "$work/root.tar" "$image"
