# With no tool to call first, this one streams on any model, however small. `dev` puts in its own model.
slug: demo-plain
name: Demo without tools
instructions: |-
  You are a helpful assistant.
model: scripted
summarize_history: true
connections:
  - name: Demo app
    kind: generic
    streaming_enabled: true
    stream_code: true
    commands_enabled: true
    capabilities: [history, rewrite, confirm, attachments, post, handover, client_tools, sign_in]
