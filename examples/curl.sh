#!/bin/sh
# Sends a message, follows its answer and takes a snapshot, with curl and openssl alone.
# Uses FORMATION_URL, FORMATION_INSTALL_ID and FORMATION_SECRET, or else the demo connection of scripts/dev.
set -eu

from_dev() {
    sed -n "s/.*\"$1\": *\"\([^\"]*\)\".*/\1/p" "${FORMATION_DATA_DIR:-$(dirname "$0")/../.formation}/dev.json" ||
        { echo "Start scripts/dev first, or set FORMATION_URL, FORMATION_INSTALL_ID and FORMATION_SECRET." >&2; exit 1; }
}
url=${FORMATION_URL:-$(from_dev url)}
install=${FORMATION_INSTALL_ID:-$(from_dev install_id)}
secret=${FORMATION_SECRET:-$(from_dev install_secret)}
key=curl-$(openssl rand -hex 8)

# post ROUTE FIELDS signs the exact bytes that it sends. It becomes curl, so call it in a subshell.
post() {
    body="{\"conversation_key\":\"$key\",\"actor_id\":\"reader-7\",$2}"
    now=$(date +%s)
    digest=$(printf 'v1:in:%s:%s' "$now" "$body" | openssl dgst -sha256 -hmac "$secret" | sed 's/.* //')
    exec curl --silent --show-error --fail-with-body --no-buffer "${url%/}/generic/$1" \
        --header 'Content-Type: application/json' \
        --header "X-Mesh-Install: $install" \
        --header "X-Mesh-Timestamp: $now" \
        --header "X-Mesh-Signature: v1=$digest" \
        --data-binary "$body"
}

echo "# Send"
(post events '"message_id":"question-1","text":"Hello from curl"')

printf '\n\n# Subscribe\n'
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
mkfifo "$folder/feed"
cursor=0 finished=
# The end of a stream says nothing about the run: go on from the last whole event until the run has finished.
until [ "$finished" ]; do
    post conversations/stream "\"operation\":\"stream_conversation\",\"after_sequence\":$cursor" >"$folder/feed" &
    while [ -z "$finished" ] && IFS= read -r line; do
        printf '%s\n' "$line"
        case $line in
            "id: "*) id=${line#id: } ;;
            "data: "*) cursor=${id:-$cursor} ;;
        esac
        case $line in
            *'"run.upsert"'*) finished=$(printf %s "$line" | grep -E '"(completed|failed|cancelled)"' || true) ;;
        esac
    done <"$folder/feed"
    if [ "$finished" ]; then kill $! 2>/dev/null || true; else wait $!; fi
done

printf '\n# Snapshot\n'
(post conversations/snapshot '"operation":"snapshot_conversation"')
echo
