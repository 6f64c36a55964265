#!/usr/bin/env bash
# usage: .github/release.sh VERSION [OS/ARCH...]
# Builds a release's archives and checksums.txt in dist/, or in $DIST.
set -euo pipefail

if [[ ! ${1:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]]; then
  echo "usage: $0 VERSION [OS/ARCH...]    (VERSION as in v1.2.3)" >&2
  exit 2
fi
version=$1
shift
[[ $# -gt 0 ]] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

root=$(cd "$(dirname "$0")/.." && pwd)
dist=${DIST:-$root/dist}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$dist"

archives=()
for platform in "$@"; do
  os=${platform%/*} arch=${platform#*/}
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch \
    go build -C "$root" -trimpath -ldflags "-s -w -X main.version=$version" -o "$stage/dibs" ./cmd/dibs
  # With no version in the name, releases/latest/download/NAME always works.
  archives+=("dibs_${os}_$arch.tar.gz")
  tar -czf "$dist/dibs_${os}_$arch.tar.gz" -C "$stage" dibs -C "$root" README.md
done

cd "$dist"
shasum -a 256 "${archives[@]}" | tee checksums.txt
