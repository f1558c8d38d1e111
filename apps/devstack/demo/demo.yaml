# `dev` puts in its own model, and the address of the shop that it serves.
slug: demo
name: Demo with tools
instructions: |-
  You work for a bicycle shop. Use your tools for any question about an order. Answer briefly.
model: scripted
hand_over_when: The user asks for a person.
summarize_history: true
tool_sources:
  - name: shop
    url: http://127.0.0.1/mcp
    public_parts: true
    confirmation_required: [cancel_order]
    approval_required: [refund_order]
connections:
  - name: Demo app
    kind: generic
    streaming_enabled: true
    stream_code: true
    commands_enabled: true
    capabilities: [history, rewrite, confirm, attachments, post, handover, client_tools, sign_in]
