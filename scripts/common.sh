# shellcheck shell=bash
# Sourced by the scripts: moves to the project's root, and installs what is missing.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of these Debian packages that are missing. Without apt, it only lists them.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt here. Make sure that you have the equivalents of: $*" >&2
        return
    fi
    local missing=() package
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# On Debian 12, promtool is in a package that would start a Prometheus server. So it is only unpacked.
need_promtool() {
    if command -v promtool >/dev/null || [ -x build/tools/bin/promtool ]; then return; fi
    if ! command -v apt-get >/dev/null || apt-cache show promtool &>/dev/null; then
        need_packages promtool
        return
    fi
    local folder
    folder=$(mktemp -d)
    as_root apt-get update -qq
    (cd "$folder" && apt-get download -qq prometheus && dpkg-deb --extract ./*.deb .)
    install -D "$folder/usr/bin/promtool" build/tools/bin/promtool
    rm -rf "$folder"
}

# Debian 12's is the oldest that will do.
need_node() {
    command -v npm >/dev/null || need_packages nodejs npm
    printf 'v18.19\n%s\n' "$(node --version)" | sort --version-sort --check=quiet ||
        { echo "This needs Node.js 18.19 or later, and $(node --version) is on the path" >&2 && return 1; }
}

# need_node_packages FOLDER NAME@VERSION...: installs them into FOLDER/node_modules, unless they are there.
need_node_packages() {
    local folder=$1 package
    shift
    need_node
    for package in "$@"; do
        grep -qsF "\"version\": \"${package##*@}\"" "$folder/node_modules/${package%@*}/package.json" ||
            npm install --prefix "$folder" --silent --save-exact --no-audit --no-fund \
                --ignore-scripts "$@"
    done
}

# What the C tests need; and what tests/programs does besides, with need_program_tools.
# shellcheck disable=SC2034 # for the scripts
unit_packages=(libcmocka-dev openssl nats-server)
# shellcheck disable=SC2034
program_packages=(git python3-pytest-xdist python3-msgpack python3-websockets python3-brotli curl jq
    neovim nginx-light chromium tomcat10-user iproute2 libsqlite3-dev systemd)

need_program_tools() {
    need_node_packages build/tools jayson@4.2.0
    need_promtool
}

# Installs the tools of js/, unless they are there, and builds js/dist. The scripts that this one
# then runs leave js/dist alone, since tests may be reading it.
build_js() {
    [ "${TELLASK_JS_BUILT:-}" != "$PWD" ] || return 0
    need_node
    [ js/node_modules/.package-lock.json -nt js/package-lock.json ] ||
        npm ci --prefix js --silent --no-audit --no-fund --ignore-scripts
    node js/build.js
    export TELLASK_JS_BUILT=$PWD
}

# build PRESET DIRECTORY [TARGET...]; it shows its output only if it fails.
build() {
    local preset=$1 directory=$2 output
    shift 2
    output=$(cmake --preset "$preset" 2>&1 && cmake --build "$directory" --target "${@:-all}" -- -k 20 2>&1) ||
        { grep -vE '^\[[0-9]+/[0-9]+\] ' <<<"$output" >&2; return 1; }
}

# Tests spend about half their time waiting for sockets and other processes.
run_ctest() {
    ctest --test-dir "$1" --parallel $((2 * $(nproc))) --output-on-failure --no-tests=error "${@:2}"
}

run_pytest() {
    "$PYTHON" -m pytest -q --numprocesses $((2 * $(nproc))) "$@"
}

# Debian's own Python, which sees Debian's packages, whatever else is on the path.
if [ -x /usr/bin/python3 ]; then PYTHON=/usr/bin/python3; else PYTHON=python3; fi
# Debian puts nats-server and ip there.
PATH=$PATH:/usr/sbin
export PYTHON PYTHONDONTWRITEBYTECODE=1
