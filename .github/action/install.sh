#!/usr/bin/env bash
# Finds, downloads or builds dibs for the Action, and sets the step's output "binary".
set -euo pipefail

upstream=https://github.com/dibs/dibs

fail() {
  echo "::error title=dibs::$1"
  exit 2
}

use() {
  echo "binary=$1" >>"$GITHUB_OUTPUT"
  exit 0
}

# Sends no token. A web page is no download: a server in private mode answers with its login page, and status 200.
download() {
  local type
  type=$(curl --fail --silent --show-error --location --retry 2 --connect-timeout 20 --max-time 300 \
    --write-out '%{content_type}' --output "$folder/$2" "$1/$2") || return
  if [[ $type == text/html* || $(head -c 100 "$folder/$2" | LC_ALL=C tr -cd '[:graph:]') == '<'* ]]; then
    echo "$1/$2 is a web page, such as a login page."
    return 1
  fi
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

use_given() {
  local binary=$1
  [[ $binary != *[$'\r\n']* ]] || fail "The binary input must be one line."
  [[ -f $binary ]] || binary=$(command -v -- "$binary") || true
  [[ -f $binary && -x $binary ]] || fail "The binary input names no executable file."
  [[ $binary == /* ]] || binary=$PWD/$binary
  use "$binary"
}

# Takes a repository's URL and a version. Returns only if the release cannot be downloaded.
# One that fails its checksum ends the job.
use_release() {
  local url=$1/releases version=$2 os arch archive want
  if [[ $version == latest ]]; then url+=/latest/download; else url+=/download/$version; fi
  case $RUNNER_OS in Linux) os=linux ;; macOS) os=darwin ;; *) return ;; esac
  case $RUNNER_ARCH in X64) arch=amd64 ;; ARM64) arch=arm64 ;; *) return ;; esac
  archive=dibs_${os}_$arch.tar.gz

  download "$url" "$archive" || return 0
  download "$url" checksums.txt || return 0
  want=$(awk -v name="$archive" '$2 == name { print $1 }' "$folder/checksums.txt")
  [[ $(sha256 <"$folder/$archive") == "$want" ]] || fail "$archive of release $version does not match its checksum."
  tar -xzf "$folder/$archive" -C "$folder" dibs
  use "$folder/dibs"
}

use_source() {
  command -v go >/dev/null ||
    fail "Building dibs needs Go. Run actions/setup-go first, or set the version input to a release."
  # The go command fetches the toolchain that go.mod asks for, if its own is older.
  CGO_ENABLED=0 GOTOOLCHAIN=auto GOWORK=off GOOS="" GOARCH="" go build -C "$GITHUB_ACTION_PATH" -o "$folder/dibs" ./cmd/dibs ||
    fail "dibs could not be built from the Action's source."
  use "$folder/dibs"
}

[[ $RUNNER_OS != Windows ]] || fail "dibs runs on Linux and macOS."
[[ -z ${DIBS_INPUT_BINARY:-} ]] || use_given "$DIBS_INPUT_BINARY"

folder=$(mktemp -d "$RUNNER_TEMP/dibs-bin.XXXXXX")
release='^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$'
version=${DIBS_INPUT_VERSION:-}
if [[ -z $version && ${DIBS_ACTION_REF:-} =~ $release ]]; then
  version=$DIBS_ACTION_REF
fi
if [[ $version =~ $release ]]; then
  version=v${version#v}
elif [[ -n $version && $version != latest ]]; then
  fail "The version input must be a release such as v1.2.3, or latest."
fi

if [[ -n $version ]]; then
  use_release "$GITHUB_SERVER_URL/${DIBS_ACTION_REPOSITORY:-dibs/dibs}" "$version"
  # Not the Action's own repository: the name of an Enterprise copy may belong to a stranger on github.com.
  [[ $GITHUB_SERVER_URL == https://github.com ]] || use_release "$upstream" "$version"
  echo "::warning title=dibs::Release $version could not be downloaded, so dibs is built from the Action's own source."
fi
use_source
