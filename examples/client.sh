#!/usr/bin/env bash
# Calls the playground over HTTP, with curl and jq.
#
#     client.sh http://localhost:8080/
set -euo pipefail

url=${1:?usage: client.sh URL}
cookies=$(mktemp)
trap 'rm -f "$cookies"' EXIT

# post METHOD PARAMS [CURL OPTION...]
post() {
    jq -nc --arg method "$1" --argjson params "$2" '{jsonrpc: "2.0", id: 1, $method, $params}' |
        curl -sS --fail-with-body -b "$cookies" -c "$cookies" \
            -H 'Content-Type: application/json' --data-binary @- "${@:3}" "$url"
}

# Prints the result; or the error, and fails.
ask() {
    local answer
    answer=$(post "$@")
    jq -r 'if .error then "\(.error.data.name): \(.error.message)" else .result end' <<<"$answer"
    jq -e '.error | not' <<<"$answer" >/dev/null
}

account=$(ask login '["ada"]' | jq '."$actor"')
echo "logged in as $(ask "$account.whoami" '[]')"
echo "40 + 2 = $(ask sum '[40, 2]')"
outcome=$(ask fail '["on purpose"]') || echo "error: $outcome"
post count '[3]' -H 'Accept: application/x-ndjson' --no-buffer | while read -r number; do
    echo "item $number"
done
ask "$account.logout" '[]' >/dev/null
