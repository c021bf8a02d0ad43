#!/usr/bin/env bash
# certificates.sh DIRECTORY: makes an authority, and the keys and certificates that the tests use.
set -euo pipefail
mkdir -p "$1"
cd "$1"

# issue NAME SUBJECT [OPTION...]
issue() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650 \
        -keyout "$1.key" -out "$1.pem" -subj "$2" "${@:3}" 2>"$1.log" || { cat "$1.log" >&2 && exit 1; }
}

signed=(-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE)
loopback=(-addext "subjectAltName=DNS:localhost,IP:127.0.0.1")
issue ca /CN=authority -addext keyUsage=keyCertSign
issue server /CN=server "${signed[@]}" "${loopback[@]}"
issue renewed /CN=renewed "${signed[@]}" "${loopback[@]}"
issue elsewhere /CN=elsewhere "${signed[@]}" -addext subjectAltName=DNS:elsewhere.example
issue ada /O=Acme/CN=ada "${signed[@]}"
issue bob /O=Acme/CN=bob "${signed[@]}"
issue own /CN=own "${loopback[@]}"
