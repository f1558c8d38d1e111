"""Shell commands that use a new connection. They hold no comment, which zsh would run when pasted."""

from shlex import quote

_SNIPPET = r"""FORMATION_URL={url}
FORMATION_INSTALL_ID={install_id}
FORMATION_SECRET={secret}

signed_post() {{
  now=$(date +%s)
  mac=$(printf 'v1:in:%s:%s' "$now" "$2" | openssl dgst -sha256 -hmac "$FORMATION_SECRET" | sed 's/.* //')
  curl -sSN "$FORMATION_URL/generic/$1" -H 'Content-Type: application/json' \
    -H "X-Mesh-Install: $FORMATION_INSTALL_ID" -H "X-Mesh-Timestamp: $now" -H "X-Mesh-Signature: v1=$mac" -d "$2"
  echo
}}

reader='"conversation_key":"try-'$(date +%s)'","actor_id":"me"'
signed_post events '{{"message_id":"1","text":"Hello",'"$reader"'}}'
signed_post conversations/stream '{{"operation":"stream_conversation","after_sequence":0,'"$reader"'}}'
"""


def shell_snippet(*, url: str, install_id: str, secret: str) -> str:
    return _SNIPPET.format(url=quote(url), install_id=quote(install_id), secret=quote(secret))
