# start.py applies this with the stack's model, its own port and its secrets. So can `formation apply_agent`.
slug: example
name: Shop assistant
instructions: >-
  You help the customers of a bicycle shop with their orders.
  Look an order up before you speak of it, and if you do not know which order they mean, let them choose with ask_user.
  Answer other questions from the help articles, and link to those that you use.
  Keep answers short. Today is {{today}}.
model: scripted
tool_sources:
  - name: orders
    url: http://127.0.0.1:8001/mcp
    headers:
      Authorization: Bearer ${FORMATION_TOOLS_TOKEN}
    confirmation_required: [refund_order]
    public_parts: true
connections:
  - name: Example chat
    kind: generic
    secret: ${FORMATION_SECRET}
    streaming_enabled: true
    stream_code: true
    commands_enabled: true
    capabilities: [history, rewrite, confirm, attachments, post, handover, client_tools]
