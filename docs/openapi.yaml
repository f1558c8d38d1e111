openapi: 3.1.0
info:
  title: Formation
  version: '1'
  description: |
    Routes under `/api` are for operators. They take a bearer token, or an admin login with its CSRF token.

    Routes under `/generic` are for your app's backend, which signs each request with its connection's secret.

    Every refusal is `{"error": {"code", "message"}}`, and the message names the field or the remedy.
paths:
  /api/agents:
    get:
      operationId: list_agents
      summary: List agents
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: From a page's `next` or `previous` link.
      - in: query
        name: page_size
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 100
        description: Results in a page.
      tags:
      - Agents
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedAgentList'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '503':
          $ref: '#/components/responses/Unavailable'
    post:
      operationId: create_agent
      summary: Create agent
      tags:
      - Agents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AgentRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}:
    get:
      operationId: get_agent
      summary: Get agent
      parameters:
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Agents
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
    patch:
      operationId: edit_agent
      summary: Edit agent
      parameters:
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Agents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedAgentRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
    delete:
      operationId: delete_agent
      summary: Delete agent
      parameters:
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Agents
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/actors/erase:
    post:
      operationId: erase_actor
      description: Counts what it found. Others' messages and allow-lists stay. It
        is safe to repeat.
      summary: Erase an actor
      parameters:
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Actors
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ActorRequest'
        required: true
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Erased'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/actors/export:
    get:
      operationId: export_actor
      description: All that they wrote and were told, in shared and revoked conversations
        too.
      summary: Export an actor
      parameters:
      - in: query
        name: actor_id
        schema:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        required: true
      - in: query
        name: connector_id
        schema:
          type: string
          format: uuid
        description: One id on two connections may be two people.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Actors
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Export'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/connectors:
    get:
      operationId: list_connectors
      summary: List connectors
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: From a page's `next` or `previous` link.
      - in: query
        name: page_size
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 100
        description: Results in a page.
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Connectors
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedConnectorList'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
    post:
      operationId: create_connector
      summary: Create connector
      parameters:
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Connectors
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ConnectorRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SecretResult'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/connectors/{id}:
    get:
      operationId: get_connector
      summary: Get connector
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this connection.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Connectors
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ConnectorResult'
          description: ''
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
    patch:
      operationId: edit_connector
      summary: Edit connector
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this connection.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Connectors
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedConnectorRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ConnectorResult'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
    delete:
      operationId: delete_connector
      summary: Delete connector
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this connection.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Connectors
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/connectors/{id}/rotate:
    post:
      operationId: rotate_connector
      description: The old secret stops working at once, and subscriptions that were
        signed with it close.
      summary: Rotate the secret
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this connection.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Connectors
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RotationRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SecretResult'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/connectors/{id}/streaming:
    put:
      operationId: streaming_connector
      description: Applies from the next turn on.
      summary: Set streaming
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this connection.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Connectors
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/StreamingRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StreamingResult'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/conversations:
    get:
      operationId: list_conversations
      summary: List conversations
      parameters:
      - in: query
        name: actor_id
        schema:
          type: string
          minLength: 1
          maxLength: 256
      - in: query
        name: connector_id
        schema:
          type: string
          format: uuid
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: From a page's `next` or `previous` link.
      - in: query
        name: key
        schema:
          type: string
          minLength: 1
          maxLength: 256
      - in: query
        name: page_size
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 100
        description: Results in a page.
      - in: query
        name: paused
        schema:
          type: boolean
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Conversations
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedConversationList'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/conversations/{id}:
    get:
      operationId: get_conversation
      summary: Get conversation
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this conversation.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Conversations
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Conversation'
          description: ''
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
    patch:
      operationId: edit_conversation
      description: "Revoking hides the conversation from its reader and closes their
        subscriptions.\n\n        Pausing cancels its unfinished runs, and resuming
        answers nothing by itself.\n        "
      summary: Edit conversation
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this conversation.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Conversations
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedConversationRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Conversation'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
    delete:
      operationId: delete_conversation
      description: Cancels its runs, drops its pending deliveries and removes all
        its text.
      summary: Delete conversation
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this conversation.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Conversations
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/conversations/{id}/messages:
    get:
      operationId: messages_conversation
      description: Oldest first, even if it is revoked or its connection was removed.
      summary: List a conversation's messages
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: From a page's `next` or `previous` link.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this conversation.
        required: true
      - in: query
        name: page_size
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 100
        description: Results in a page.
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Conversations
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedMessageList'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
    post:
      operationId: reply_conversation
      description: It is delivered like the agent's replies, and needs `handover`.
        A repeat is 201 too, and sends nothing.
      summary: Reply as staff
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this conversation.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Conversations
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/StaffReplyRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Message'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/definition:
    get:
      operationId: get_definition
      summary: Get an agent as one document
      parameters:
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Definitions
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: object
                description: An agent's fields, with those of its tool sources and
                  connections, as their own routes take them. A generic connection
                  also takes `secret`. A secret reads as `${VARIABLE}`, which keeps
                  the stored one.
                properties:
                  slug:
                    type: string
                  tool_sources:
                    type: array
                    items:
                      type: object
                      additionalProperties: {}
                  connections:
                    type: array
                    items:
                      type: object
                      additionalProperties: {}
                additionalProperties: {}
          description: ''
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
    put:
      operationId: apply_definition
      description: In one transaction. A field that is left out keeps its value, and
        a source that is left out is disabled.
      summary: Create or update an agent from one document
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Say what would change, and change nothing.
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Definitions
      requestBody:
        content:
          application/json:
            schema:
              type: object
              description: An agent's fields, with those of its tool sources and connections,
                as their own routes take them. A generic connection also takes `secret`.
                A secret reads as `${VARIABLE}`, which keeps the stored one.
              properties:
                slug:
                  type: string
                tool_sources:
                  type: array
                  items:
                    type: object
                    additionalProperties: {}
                connections:
                  type: array
                  items:
                    type: object
                    additionalProperties: {}
              additionalProperties: {}
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Applied'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/revisions:
    get:
      operationId: list_revisions
      summary: List revisions
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: From a page's `next` or `previous` link.
      - in: query
        name: page_size
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 100
        description: Results in a page.
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Revisions
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedRevisionList'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/revisions/{number}:
    get:
      operationId: get_revision
      summary: Get revision
      parameters:
      - in: path
        name: number
        schema:
          type: integer
          maximum: 2147483647
          minimum: 0
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Revisions
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Revision'
          description: ''
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/revisions/{number}/restore:
    post:
      operationId: restore_revision
      description: It makes a new revision, and never widens `disclosure`. A dry run
        shows which guards it would remove.
      summary: Restore a revision
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Say what would change, and change nothing.
      - in: path
        name: number
        schema:
          type: integer
          maximum: 2147483647
          minimum: 0
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Revisions
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Restored'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/runs:
    get:
      operationId: list_runs
      summary: List runs
      parameters:
      - in: query
        name: conversation_id
        schema:
          type: string
          format: uuid
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: From a page's `next` or `previous` link.
      - in: query
        name: page_size
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 100
        description: Results in a page.
      - in: query
        name: rating
        schema:
          enum:
          - up
          - down
          type: string
          minLength: 1
      - in: query
        name: revision
        schema:
          type: integer
          minimum: 1
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      - in: query
        name: status
        schema:
          enum:
          - queued
          - running
          - waiting_input
          - completed
          - failed
          - cancelled
          type: string
          minLength: 1
      tags:
      - Runs
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedRunList'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/runs/{id}:
    get:
      operationId: get_run
      summary: Get run
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Runs
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/runs/{id}/approvals/{approval_id}:
    post:
      operationId: decide_run
      description: The first decision stands. Repeating it changes nothing, and the
        opposite one gets 409.
      summary: Approve or deny a tool call
      parameters:
      - in: path
        name: approval_id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Runs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DecisionRequest'
        required: true
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Approval'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/runs/{id}/cancel:
    post:
      operationId: cancel_run
      description: Cancelling a finished run changes nothing.
      summary: Cancel a run
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Runs
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/tool-sources:
    get:
      operationId: list_tool_sources
      summary: List tool sources
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: From a page's `next` or `previous` link.
      - in: query
        name: page_size
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 100
        description: Results in a page.
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Tool sources
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedToolSourceList'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
    post:
      operationId: create_tool_source
      summary: Create tool source
      parameters:
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Tool sources
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ToolSourceRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ToolSource'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/tool-sources/{id}:
    get:
      operationId: get_tool_source
      summary: Get tool source
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this tool source.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Tool sources
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ToolSource'
          description: ''
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
    patch:
      operationId: edit_tool_source
      summary: Edit tool source
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this tool source.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Tool sources
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedToolSourceRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ToolSource'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
    delete:
      operationId: delete_tool_source
      summary: Delete tool source
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this tool source.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Tool sources
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/tool-sources/{id}/tools:
    get:
      operationId: list_tools
      description: "Asks the server now. Later turns use its answer too, unless the
        source acts as each person.\n\n        It is then asked as you, if you have
        signed in on its page in the admin.\n        "
      summary: List a source's tools
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this tool source.
        required: true
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - Tool sources
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ToolListing'
          description: ''
        '502':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`source_unavailable`: the message says why.'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/agents/{slug}/usage:
    get:
      operationId: list_usage
      description: In the order of their keys. Usage outlives the erasure of conversations
        and actors.
      summary: Sum tokens by day, model, actor or revision
      parameters:
      - in: query
        name: by
        schema:
          enum:
          - day
          - model
          - actor
          - revision
          type: string
          default: day
          minLength: 1
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: From a page's `next` or `previous` link.
      - in: query
        name: from
        schema:
          type: string
          format: date
        description: The first UTC day.
      - in: query
        name: page_size
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 100
        description: Results in a page.
      - in: path
        name: slug
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      - in: query
        name: to
        schema:
          type: string
          format: date
        description: The last UTC day.
      tags:
      - Usage reports
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedUsageTotalList'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/models:
    get:
      operationId: list_models
      summary: List models
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: From a page's `next` or `previous` link.
      - in: query
        name: page_size
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 100
        description: Results in a page.
      tags:
      - Models
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedModelList'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '503':
          $ref: '#/components/responses/Unavailable'
    post:
      operationId: create_model
      summary: Create model
      tags:
      - Models
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ModelRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/models/{name}:
    get:
      operationId: get_model
      summary: Get model
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w.:]+$
        required: true
      tags:
      - Models
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
          description: ''
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
    patch:
      operationId: edit_model
      summary: Edit model
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w.:]+$
        required: true
      tags:
      - Models
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedModelRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
    delete:
      operationId: delete_model
      summary: Delete model
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w.:]+$
        required: true
      tags:
      - Models
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /api/models/{name}/learned:
    get:
      operationId: learned_model
      description: What the model's responses have shown. It is forgotten when `api`,
        `base_url` or `model` changes.
      summary: See what has been learned
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w.:]+$
        required: true
      tags:
      - Models
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Learned'
          description: ''
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '503':
          $ref: '#/components/responses/Unavailable'
    delete:
      operationId: clear_learned_model
      summary: Clear what has been learned
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w.:]+$
        required: true
      tags:
      - Models
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          $ref: '#/components/responses/InvalidRequest'
        '401':
          $ref: '#/components/responses/Unauthenticated'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '503':
          $ref: '#/components/responses/Unavailable'
  /generic/events:
    post:
      operationId: send_message
      summary: Send a message
      description: Answers once the message and its queued run are committed. It is
        404 if `replaces` names no earlier message.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MessageRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
          description: Accepted
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `capability_disabled` or `commands_disabled`
            or `feed_unavailable`'
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`not_found`'
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`message_conflict` or `conversation_busy` or `conversation_unavailable`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_many_queued` or `over_budget`, with `Retry-After`.'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
  /generic/runs/cancel:
    post:
      operationId: cancel_own_run
      summary: Stop an answer
      description: Needs `commands_enabled`. Repeating it, or cancelling a finished
        run, changes nothing.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CancelRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Cancellation'
          description: Accepted
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `commands_disabled` or `feed_unavailable`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
  /generic/conversations/snapshot:
    post:
      operationId: snapshot_conversation
      summary: Take a snapshot
      description: A conversation that does not exist, or is not this actor's to read,
        is empty.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SnapshotRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Snapshot'
          description: OK
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
  /generic/conversations/stream:
    post:
      operationId: stream_conversation
      summary: Subscribe
      description: 'Server-sent events that follow `after_sequence`, for at most two
        minutes. The end of the stream says nothing about the run: subscribe again
        from the last sequence that you applied. After a 410, take a new snapshot.'
      parameters:
      - in: header
        name: Last-Event-ID
        schema:
          type: string
        description: Must equal `after_sequence`.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/StreamRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '200':
          content:
            text/event-stream:
              schema:
                $ref: '#/components/schemas/Frame'
          description: OK
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `feed_unavailable`'
        '410':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`cursor_expired`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_many_streams`, with `Retry-After`.'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable` or `at_capacity`, with `Retry-After`.'
  /generic/conversations/list:
    post:
      operationId: list_own_conversations
      summary: List an actor's conversations
      description: Needs `history`. Those that the actor may read, the latest activity
        first.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ListRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ConversationList'
          description: OK
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `capability_disabled`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
  /generic/conversations/rename:
    post:
      operationId: rename_conversation
      summary: Rename a conversation
      description: Needs `history`.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RenameRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
          description: OK
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `capability_disabled` or `feed_unavailable`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
  /generic/conversations/erase:
    post:
      operationId: erase_own_conversation
      summary: Erase a conversation
      description: Needs `history`. It cancels the runs and removes all text. Repeating
        it changes nothing.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/EraseRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
          description: OK
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `capability_disabled` or `feed_unavailable`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
  /generic/inputs/respond:
    post:
      operationId: respond_input
      summary: Answer an input
      description: It needs the capability of the input's kind. Only the actor who
        asked may answer, and the first answer stands.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RespondRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InputResult'
          description: OK
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `capability_disabled` or `feed_unavailable`'
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`not_found`'
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`already_decided`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
  /generic/messages/rate:
    post:
      operationId: rate_message
      summary: Rate a reply
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RateRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
          description: OK
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `feed_unavailable`'
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`not_found`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
  /generic/attachments/upload:
    post:
      operationId: upload_attachment
      summary: Upload a file
      description: Needs `attachments`. A PNG, JPEG, WebP, GIF, PDF, DOCX, XLSX, PPTX
        or text file, for a message to name within a day. The same name and bytes
        give the same id.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/UploadRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Upload'
          description: Created
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request` or `unsupported_file`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `capability_disabled` or `feed_unavailable`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_many_uploads`, with `Retry-After`.'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
  /generic/attachments/read:
    post:
      operationId: read_attachment
      summary: Read a file
      description: Needs `attachments`. A proxy passes on the headers, which keep
        a browser from running it.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReadAttachmentRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '200':
          content:
            '*/*':
              schema:
                type: string
                format: binary
          description: OK
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `capability_disabled` or `feed_unavailable`'
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`not_found`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
  /generic/messages/post:
    post:
      operationId: post_messages
      summary: Post messages
      description: Needs `post`. They are appended, all or none, to a private conversation
        that need not exist yet. No run starts, and no webhook is sent.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PostRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Posted'
          description: OK
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `capability_disabled` or `feed_unavailable`'
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`message_conflict` or `conversation_unavailable`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
  /generic/conversations/pause:
    post:
      operationId: pause_conversation
      summary: Pause or resume a conversation
      description: Needs `handover`. Pausing cancels its unfinished runs, and resuming
        answers nothing by itself.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PauseRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Paused'
          description: OK
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `capability_disabled` or `feed_unavailable`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
  /generic/credentials/put:
    post:
      operationId: put_credential
      summary: Give an actor's token for a tool source
      description: Needs `sign_in`. It replaces the one that they had, and answers
        a pending sign-in.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PutCredentialRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
          description: OK
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `capability_disabled`'
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`not_found`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
  /generic/credentials/delete:
    post:
      operationId: delete_credential
      summary: Sign an actor out of a tool source
      description: Needs `sign_in`. An OAuth token is also revoked, where its server
        allows that.
      tags:
      - Signed routes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DeleteCredentialRequest'
        required: true
      security:
      - install: []
        timestamp: []
        signature: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
          description: OK
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_request`'
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`invalid_signature` or `stale_timestamp`'
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`agent_disabled` or `capability_disabled`'
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`not_found`'
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`too_large`'
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: '`unavailable`, with `Retry-After`.'
components:
  responses:
    Conflict:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Refusal'
      description: '`in_use`, `already_decided`, `message_conflict`, `conversation_unavailable`
        or `conflict`'
    Forbidden:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Refusal'
      description: '`capability_disabled`, or `forbidden`: not for this user, or a
        login sent no CSRF token.'
    InvalidRequest:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Refusal'
      description: '`invalid_request`'
    NotFound:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Refusal'
      description: '`not_found`: also for another operator''s agent.'
    TooLarge:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Refusal'
      description: '`too_large`: the body is over 1 MiB.'
    Unauthenticated:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Refusal'
      description: '`unauthenticated`'
    Unavailable:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Refusal'
      description: '`unavailable`: Postgres is unreachable, read-only or full.'
  schemas:
    ActorRequest:
      type: object
      properties:
        connector_id:
          type: string
          format: uuid
          description: One id on two connections may be two people.
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
      required:
      - actor_id
      - connector_id
      additionalProperties: false
    Agent:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        slug:
          type: string
          description: Its name in the operator API.
          maxLength: 100
          pattern: ^[-a-zA-Z0-9_]+$
        name:
          type: string
          description: What readers see.
          maxLength: 200
        instructions:
          type: string
          maxLength: 100000
        model:
          type: string
          description: A model's name.
        enabled:
          type: boolean
          description: Disabling it hides its conversations, and fails its unfinished
            runs.
        reply_schema:
          type:
          - object
          - 'null'
          additionalProperties: {}
          description: A JSON Schema that every reply must meet. Such replies never
            stream.
        max_inferences:
          type: integer
          maximum: 200
          minimum: 1
          description: How often one turn may ask the model, not counting retries.
        fallback_model:
          type:
          - string
          - 'null'
          description: The name of the model that takes over a turn when the first
            is throttled, is down or refuses its key.
        daily_tokens_per_actor:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1
          format: int64
          description: Once someone has used this many, their messages are refused
            until 00:00 UTC. Empty is no limit.
        hand_over_when:
          type: string
          description: When the agent should pass a conversation to a person, such
            as “The user asks for one.” It applies on connections that allow handing
            over.
          maxLength: 800
        summarize_history:
          type: boolean
          description: Before old messages leave the prompt, the model writes a summary
            that takes their place. That costs an extra request now and then, after
            a reply.
        operators:
          type: array
          items:
            type: string
          description: Usernames. Only a superuser may change them.
        support:
          type: array
          items:
            type: string
          description: Usernames. They read conversations and runs, pause, reply and
            decide approvals. Only a superuser may change them.
      required:
      - daily_tokens_per_actor
      - enabled
      - fallback_model
      - hand_over_when
      - id
      - instructions
      - max_inferences
      - model
      - name
      - operators
      - reply_schema
      - slug
      - summarize_history
      - support
    AgentRequest:
      type: object
      properties:
        slug:
          type: string
          minLength: 1
          description: Its name in the operator API.
          maxLength: 100
          pattern: ^[-a-zA-Z0-9_]+$
        name:
          type: string
          minLength: 1
          description: What readers see.
          maxLength: 200
        instructions:
          type: string
          maxLength: 100000
        model:
          type: string
          minLength: 1
          description: A model's name.
        enabled:
          type: boolean
          description: Disabling it hides its conversations, and fails its unfinished
            runs.
        reply_schema:
          type:
          - object
          - 'null'
          additionalProperties: {}
          description: A JSON Schema that every reply must meet. Such replies never
            stream.
        max_inferences:
          type: integer
          maximum: 200
          minimum: 1
          description: How often one turn may ask the model, not counting retries.
        fallback_model:
          type:
          - string
          - 'null'
          minLength: 1
          description: The name of the model that takes over a turn when the first
            is throttled, is down or refuses its key.
        daily_tokens_per_actor:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1
          format: int64
          description: Once someone has used this many, their messages are refused
            until 00:00 UTC. Empty is no limit.
        hand_over_when:
          type: string
          description: When the agent should pass a conversation to a person, such
            as “The user asks for one.” It applies on connections that allow handing
            over.
          maxLength: 800
        summarize_history:
          type: boolean
          description: Before old messages leave the prompt, the model writes a summary
            that takes their place. That costs an extra request now and then, after
            a reply.
        operators:
          type: array
          items:
            type: string
            minLength: 1
          description: Usernames. Only a superuser may change them.
        support:
          type: array
          items:
            type: string
            minLength: 1
          description: Usernames. They read conversations and runs, pause, reply and
            decide approvals. Only a superuser may change them.
      required:
      - model
      - name
      - slug
      additionalProperties: false
    Applied:
      type: object
      properties:
        changes:
          type: array
          items:
            $ref: '#/components/schemas/Change'
        notes:
          type: array
          items:
            type: string
          description: What could not be checked or done, if anything.
      required:
      - changes
    Approval:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        tool:
          type: string
        arguments:
          anyOf:
          - {}
          - type: 'null'
        status:
          enum:
          - pending
          - approved
          - answered
          - denied
          - expired
          type: string
          readOnly: true
        expires_at:
          type: string
          format: date-time
          readOnly: true
        decided_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
        decided_by:
          type:
          - string
          - 'null'
      required:
      - arguments
      - decided_at
      - decided_by
      - expires_at
      - id
      - status
      - tool
    Attempt:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        inference:
          type: integer
          readOnly: true
        number:
          type: integer
          readOnly: true
        purpose:
          enum:
          - work
          - remarks
          - answer
          - continuation
          - summary
          type: string
          readOnly: true
        model:
          type: string
          readOnly: true
        status:
          enum:
          - running
          - succeeded
          - failed
          - abandoned
          type: string
        error:
          type:
          - string
          - 'null'
          readOnly: true
        usage:
          readOnly: true
          anyOf:
          - $ref: '#/components/schemas/Usage'
          - type: 'null'
        rejection_rule:
          type:
          - string
          - 'null'
          readOnly: true
          description: The rule by which validation refused its reply.
        removed:
          type:
          - string
          - 'null'
          readOnly: true
          description: What validation took out that a reader might miss.
        is_fallback:
          type: boolean
          readOnly: true
        started_at:
          type: string
          format: date-time
          readOnly: true
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
        retry_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
      required:
      - error
      - finished_at
      - id
      - inference
      - is_fallback
      - model
      - number
      - purpose
      - rejection_rule
      - removed
      - retry_at
      - started_at
      - status
      - usage
    CancelRequest:
      type: object
      properties:
        conversation_key:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          description: Taken from the app's own login, never from its client.
          maxLength: 256
        operation:
          enum:
          - cancel_run
          type: string
        run_id:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
      required:
      - actor_id
      - conversation_key
      - operation
      - run_id
      additionalProperties: false
    Cancellation:
      properties:
        run_id:
          format: uuid
          type: string
        status:
          enum:
          - queued
          - running
          - waiting_input
          - completed
          - failed
          - cancelled
          type: string
      required:
      - run_id
      - status
      title: Cancellation
      type: object
    CardData:
      properties:
        type:
          type: string
        data:
          anyOf:
          - additionalProperties: true
            type: object
          - items: {}
            type: array
      required:
      - type
      - data
      title: CardData
      type: object
    Change:
      type: object
      properties:
        path:
          type: string
          description: Such as `tool_sources.shop.url`. Empty for a new agent.
        action:
          enum:
          - added
          - changed
          - removed
          type: string
        before:
          description: For a secret, whether one is stored.
          anyOf:
          - {}
          - type: 'null'
        after:
          anyOf:
          - {}
          - type: 'null'
        warning:
          type: string
          description: Not empty if it removes a guard, or widens what readers get.
      required:
      - action
      - after
      - before
      - path
      - warning
    ClientToolCall:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        tool:
          type: string
        arguments:
          anyOf:
          - {}
          - type: 'null'
        status:
          enum:
          - pending
          - approved
          - answered
          - denied
          - expired
          type: string
          readOnly: true
        expires_at:
          type: string
          format: date-time
          readOnly: true
        decided_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
        answer:
          type: object
          additionalProperties: {}
          description: The page's `value` or `error`, once it has given one.
      required:
      - answer
      - arguments
      - decided_at
      - expires_at
      - id
      - status
      - tool
    ClientToolInput:
      description: A call that the page is to answer.
      properties:
        id:
          format: uuid
          type: string
        runId:
          format: uuid
          type: string
        after:
          description: The id of the last card or progress notice that the run had
            shown by then.
          type: string
        kind:
          const: client_tool
          type: string
        status:
          enum:
          - pending
          - answered
          - denied
          - expired
          type: string
        tool:
          description: As it was named in `client_tools`.
          type: string
        arguments:
          additionalProperties: true
          description: Written by the model. Empty once the run's bodies are erased,
            as are `value` and `error`.
          type: object
        value: {}
        error:
          type: string
      required:
      - id
      - runId
      - kind
      - status
      - tool
      - arguments
      title: ClientToolInput
      type: object
    ClientToolRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          description: Up to 64 letters, digits, `_` and `-`.
        description:
          type:
          - string
          - 'null'
        parameters:
          type:
          - object
          - 'null'
          additionalProperties: {}
          description: The JSON Schema of its arguments.
      required:
      - name
      additionalProperties: false
    Confirmation:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        tool:
          type: string
        arguments:
          anyOf:
          - {}
          - type: 'null'
        status:
          enum:
          - pending
          - approved
          - answered
          - denied
          - expired
          type: string
          readOnly: true
        expires_at:
          type: string
          format: date-time
          readOnly: true
        decided_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
      required:
      - arguments
      - decided_at
      - expires_at
      - id
      - status
      - tool
    ConfirmationInput:
      description: A tool call that waits, or waited, for the reader's yes or no.
      properties:
        id:
          format: uuid
          type: string
        runId:
          format: uuid
          type: string
        after:
          description: The id of the last card or progress notice that the run had
            shown by then.
          type: string
        kind:
          const: confirmation
          type: string
        status:
          enum:
          - pending
          - approved
          - denied
          - expired
          type: string
        tool:
          type: string
        title:
          description: The tool's title, or else its name.
          type: string
        arguments:
          additionalProperties: true
          description: Written by the model. Empty once the run's bodies are erased.
          type: object
      required:
      - id
      - runId
      - kind
      - status
      - tool
      - title
      - arguments
      title: ConfirmationInput
      type: object
    Connector:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        kind:
          enum:
          - generic
          - slack
          - telegram
          - teams
          type: string
        name:
          type: string
          maxLength: 200
        streaming_enabled:
          type: boolean
          title: Stream answers
        stream_remarks:
          type: boolean
          title: Stream remarks too
          description: An agent with tools then streams on any model, and one request
            sooner. Readers also see what the model says before a tool call, until
            its next words replace that.
        stream_code:
          type: boolean
          title: Stream code too
          description: Keep streaming through code, tables and maths. When off, all
            that follows an answer's first backtick, brace or angle bracket arrives
            at the end.
        progress_enabled:
          type: boolean
          title: Post progress
        streaming_scope:
          enum:
          - direct
          - chats
          - all
          type: string
          title: Scope
          description: Where to stream and post progress.
        commands_enabled:
          type: boolean
          title: Let readers stop answers
        capabilities:
          type: array
          items:
            enum:
            - history
            - rewrite
            - confirm
            - attachments
            - post
            - handover
            - client_tools
            - sign_in
            type: string
          description: What readers may do. Chat platforms take only `confirm`, `attachments`,
            `handover` and `sign_in`.
        webhook_url:
          type: string
          description: Receives each reply, progress notice and failure as a signed
            POST.
          maxLength: 2000
        allowed_actors:
          type: array
          items:
            type: string
            maxLength: 256
          description: User ids, or `["*"]`. Telegram defaults to nobody, Slack and
            Teams to everyone.
        max_unfinished_per_actor:
          type:
          - integer
          - 'null'
          maximum: 2147483647
          minimum: 1
          title: Unanswered messages per person
          description: The most that one person may have at once, across conversations.
            Empty means no limit.
        sign_in_return_url:
          type: string
          title: Return here after a sign-in
          description: A page of your app that has the chat. Without one, people are
            shown a code to paste.
          maxLength: 2000
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - allowed_actors
      - capabilities
      - commands_enabled
      - created_at
      - id
      - kind
      - max_unfinished_per_actor
      - name
      - progress_enabled
      - sign_in_return_url
      - stream_code
      - stream_remarks
      - streaming_enabled
      - streaming_scope
      - webhook_url
    ConnectorRequest:
      type: object
      properties:
        kind:
          enum:
          - generic
          - slack
          - telegram
          - teams
          type: string
        name:
          type: string
          minLength: 1
          maxLength: 200
        streaming_enabled:
          type: boolean
          title: Stream answers
        stream_remarks:
          type: boolean
          title: Stream remarks too
          description: An agent with tools then streams on any model, and one request
            sooner. Readers also see what the model says before a tool call, until
            its next words replace that.
        stream_code:
          type: boolean
          title: Stream code too
          description: Keep streaming through code, tables and maths. When off, all
            that follows an answer's first backtick, brace or angle bracket arrives
            at the end.
        progress_enabled:
          type: boolean
          title: Post progress
        streaming_scope:
          enum:
          - direct
          - chats
          - all
          type: string
          title: Scope
          description: Where to stream and post progress.
        commands_enabled:
          type: boolean
          title: Let readers stop answers
        capabilities:
          type: array
          items:
            enum:
            - history
            - rewrite
            - confirm
            - attachments
            - post
            - handover
            - client_tools
            - sign_in
            type: string
          description: What readers may do. Chat platforms take only `confirm`, `attachments`,
            `handover` and `sign_in`.
        webhook_url:
          type: string
          description: Receives each reply, progress notice and failure as a signed
            POST.
          maxLength: 2000
        allowed_actors:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 256
          description: User ids, or `["*"]`. Telegram defaults to nobody, Slack and
            Teams to everyone.
        max_unfinished_per_actor:
          type:
          - integer
          - 'null'
          maximum: 2147483647
          minimum: 1
          title: Unanswered messages per person
          description: The most that one person may have at once, across conversations.
            Empty means no limit.
        sign_in_return_url:
          type: string
          title: Return here after a sign-in
          description: A page of your app that has the chat. Without one, people are
            shown a code to paste.
          maxLength: 2000
        bot_token:
          type: string
          writeOnly: true
          minLength: 1
          description: Required for Slack and Telegram.
          pattern: ^[ -~]*$
          maxLength: 1000
        signing_secret:
          type: string
          writeOnly: true
          minLength: 1
          description: Required for Slack.
          pattern: ^[ -~]*$
          maxLength: 1000
        app_token:
          writeOnly: true
          description: Turns on Slack's Socket Mode. An empty one turns it off.
          anyOf:
          - type: string
            pattern: ^[ -~]*$
            maxLength: 1000
          - type: string
            maxLength: 0
        app_id:
          type: string
          writeOnly: true
          minLength: 1
          description: Required for Teams.
          pattern: ^[ -~]*$
          maxLength: 1000
        app_password:
          type: string
          writeOnly: true
          minLength: 1
          description: Required for Teams.
          pattern: ^[ -~]*$
          maxLength: 1000
        tenant_id:
          type: string
          writeOnly: true
          minLength: 1
          description: Required for Teams.
          pattern: ^[ -~]*$
          maxLength: 1000
      required:
      - kind
      - name
      additionalProperties: false
    ConnectorResult:
      type: object
      properties:
        connector:
          $ref: '#/components/schemas/Connector'
      required:
      - connector
    Conversation:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        connector_id:
          type: string
          format: uuid
          readOnly: true
        key:
          type: string
          readOnly: true
        audience:
          enum:
          - private
          - shared
          type: string
          readOnly: true
        actor_id:
          type: string
          readOnly: true
        created_at:
          type: string
          format: date-time
          readOnly: true
        updated_at:
          type: string
          format: date-time
          readOnly: true
        paused_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
        revoked:
          type: boolean
        paused:
          type: boolean
          description: While it is, no message starts a run. Pausing needs `handover`.
        handover_reason:
          type:
          - string
          - 'null'
          readOnly: true
          description: The agent's, if it asked for this pause. No reader sees it.
      required:
      - actor_id
      - audience
      - connector_id
      - created_at
      - handover_reason
      - id
      - key
      - paused
      - paused_at
      - revoked
      - updated_at
    ConversationList:
      properties:
        conversations:
          items:
            $ref: '#/components/schemas/ListedConversation'
          type: array
        next:
          anyOf:
          - type: string
          - type: 'null'
          description: The `cursor` of the next page.
      required:
      - conversations
      - next
      title: ConversationList
      type: object
    ConversationUpsert:
      description: Set these fields of the snapshot.
      properties:
        type:
          const: conversation.upsert
          type: string
        conversation:
          $ref: '#/components/schemas/FeedConversation'
      required:
      - type
      - conversation
      title: ConversationUpsert
      type: object
    DataPart:
      description: A card, as a tool wrote it.
      properties:
        type:
          type: string
        data:
          anyOf:
          - additionalProperties: true
            type: object
          - items: {}
            type: array
        id:
          type: string
        kind:
          const: data
          type: string
      required:
      - type
      - data
      - id
      - kind
      title: DataPart
      type: object
    DayOfUsage:
      type: object
      properties:
        day:
          type: string
          format: date
        runs:
          type: integer
        input_tokens:
          type: integer
        output_tokens:
          type: integer
      required:
      - day
      - input_tokens
      - output_tokens
      - runs
    DecisionRequest:
      type: object
      properties:
        approved:
          type: boolean
      required:
      - approved
      additionalProperties: false
    DeleteCredentialRequest:
      type: object
      properties:
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        source:
          type: string
          minLength: 1
          description: The tool source's name.
          maxLength: 200
        operation:
          enum:
          - delete_credential
          type: string
      required:
      - actor_id
      - operation
      - source
      additionalProperties: false
    Delivery:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        kind:
          enum:
          - reply
          - progress
          - card
          - run_failed
          - awaiting_approval
          - run_cancelled
          - input
          - input_decided
          - notice
          - new_chat
          - staff_message
          - message
          - handover
          - approval
          - approval_ended
          type: string
          readOnly: true
        status:
          enum:
          - pending
          - delivered
          - failed
          - withheld
          type: string
          readOnly: true
        tries:
          type: integer
          readOnly: true
        error:
          type:
          - string
          - 'null'
          readOnly: true
        created_at:
          type: string
          format: date-time
          readOnly: true
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
      required:
      - created_at
      - error
      - finished_at
      - id
      - kind
      - status
      - tries
    EraseRequest:
      type: object
      properties:
        conversation_key:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          description: Taken from the app's own login, never from its client.
          maxLength: 256
        operation:
          enum:
          - erase_conversation
          type: string
      required:
      - actor_id
      - conversation_key
      - operation
      additionalProperties: false
    Erased:
      type: object
      properties:
        messages:
          type: integer
          description: That they had written.
        private_conversations:
          type: integer
        shared_conversations:
          type: integer
          description: That they had written in.
        files:
          type: integer
        ignored_messages:
          type: integer
      required:
      - files
      - ignored_messages
      - messages
      - private_conversations
      - shared_conversations
    Error:
      type: object
      properties:
        code:
          type: string
        message:
          type: string
          description: Names the field or the remedy.
      required:
      - code
      - message
    Export:
      type: object
      properties:
        connector_id:
          type: string
          format: uuid
        actor_id:
          type: string
        conversations:
          type: array
          items:
            $ref: '#/components/schemas/ExportedConversation'
        thread_messages:
          type: array
          items:
            $ref: '#/components/schemas/ThreadMessage'
          description: Read as the agent was called into a thread.
        files:
          type: array
          items:
            $ref: '#/components/schemas/ExportedFile'
          description: With the uploads that no message names.
        ignored_messages:
          type: array
          items:
            $ref: '#/components/schemas/IgnoredMessage'
          description: Their text was never kept.
        usage:
          type: array
          items:
            $ref: '#/components/schemas/DayOfUsage'
      required:
      - actor_id
      - connector_id
      - conversations
      - files
      - ignored_messages
      - thread_messages
      - usage
    ExportedConversation:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        key:
          type: string
          readOnly: true
        audience:
          enum:
          - private
          - shared
          type: string
          readOnly: true
        title:
          type: string
          readOnly: true
        revoked:
          type: boolean
          readOnly: true
        created_at:
          type: string
          format: date-time
          readOnly: true
        messages:
          type: array
          items:
            $ref: '#/components/schemas/Message'
          description: Theirs, and the answers.
        hidden_messages:
          type: array
          items:
            $ref: '#/components/schemas/HiddenMessage'
          description: What the app told the agent, and the agent's reasons for handing
            over and private summaries.
        runs:
          type: array
          items:
            $ref: '#/components/schemas/ExportedRun'
      required:
      - audience
      - created_at
      - hidden_messages
      - id
      - key
      - messages
      - revoked
      - runs
      - title
    ExportedFile:
      type: object
      properties:
        attachment_id:
          type: string
          format: uuid
        conversation_key:
          type: string
          readOnly: true
        name:
          type: string
          readOnly: true
        media_type:
          type: string
          readOnly: true
        size:
          type: integer
          readOnly: true
        uploaded_at:
          type: string
          format: date-time
          readOnly: true
        data:
          type: string
          readOnly: true
          description: In base64.
      required:
      - attachment_id
      - conversation_key
      - data
      - media_type
      - name
      - size
      - uploaded_at
    ExportedRun:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        status:
          enum:
          - queued
          - running
          - waiting_input
          - completed
          - failed
          - cancelled
          type: string
          readOnly: true
        replaced:
          type: boolean
          readOnly: true
        created_at:
          type: string
          format: date-time
          readOnly: true
        context:
          description: What the app sent with the message.
          anyOf:
          - {}
          - type: 'null'
        confirmations:
          type: array
          items:
            $ref: '#/components/schemas/Confirmation'
        client_tools:
          type: array
          items:
            $ref: '#/components/schemas/ClientToolCall'
        rating:
          enum:
          - up
          - down
          - null
          type:
          - string
          - 'null'
        rating_comment:
          type:
          - string
          - 'null'
      required:
      - client_tools
      - confirmations
      - context
      - created_at
      - id
      - rating
      - rating_comment
      - replaced
      - status
    Failure:
      properties:
        code:
          enum:
          - provider_error
          - truncated
          - invalid_reply
          - disclosure_denied
          - step_limit
          - internal
          type: string
        reason:
          enum:
          - context_overflow
          - agent_too_large
          - content_filtered
          type: string
      required:
      - code
      title: Failure
      type: object
    FeedActor:
      properties:
        id:
          type: string
        kind:
          enum:
          - user
          - agent
          - staff
          type: string
        name:
          type: string
      required:
      - id
      - kind
      - name
      title: FeedActor
      type: object
    FeedConversation:
      properties:
        paused:
          type: boolean
      required:
      - paused
      title: FeedConversation
      type: object
    FeedEvent:
      description: The `data:` of a `formation.event` frame.
      properties:
        version:
          const: 1
          type: integer
        conversationId:
          type: string
        eventId:
          format: uuid
          type: string
        sequence:
          maximum: 9007199254740991
          minimum: 0
          type: integer
        data:
          discriminator:
            mapping:
              conversation.upsert: '#/components/schemas/ConversationUpsert'
              input.upsert: '#/components/schemas/InputUpsert'
              message.upsert: '#/components/schemas/MessageUpsert'
              run.upsert: '#/components/schemas/RunUpsert'
              text.delta: '#/components/schemas/TextDelta'
            propertyName: type
          oneOf:
          - $ref: '#/components/schemas/MessageUpsert'
          - $ref: '#/components/schemas/RunUpsert'
          - $ref: '#/components/schemas/InputUpsert'
          - $ref: '#/components/schemas/ConversationUpsert'
          - $ref: '#/components/schemas/TextDelta'
      required:
      - version
      - conversationId
      - eventId
      - sequence
      - data
      title: FeedEvent
      type: object
    FeedMessage:
      properties:
        id:
          description: '`message:<message_id>`, `reply:<message_id>`, `progress:<id>`
            or `card:<id>`.'
          type: string
        actor:
          $ref: '#/components/schemas/FeedActor'
        status:
          enum:
          - streaming
          - complete
          - failed
          type: string
        parts:
          description: The text comes first.
          items:
            discriminator:
              mapping:
                data: '#/components/schemas/DataPart'
                file: '#/components/schemas/FilePart'
                source: '#/components/schemas/SourcePart'
                text: '#/components/schemas/TextPart'
              propertyName: kind
            oneOf:
            - $ref: '#/components/schemas/TextPart'
            - $ref: '#/components/schemas/FilePart'
            - $ref: '#/components/schemas/SourcePart'
            - $ref: '#/components/schemas/DataPart'
          type: array
        createdAt:
          format: date-time
          type: string
        runId:
          description: On the messages that a run wrote.
          format: uuid
          type: string
        attemptId:
          description: On drafts. A retry has a new one.
          format: uuid
          type: string
        rating:
          description: On a reply that was rated.
          enum:
          - up
          - down
          type: string
      required:
      - id
      - actor
      - status
      - parts
      - createdAt
      title: FeedMessage
      type: object
    FeedRun:
      properties:
        id:
          format: uuid
          type: string
        status:
          enum:
          - queued
          - running
          - waiting_input
          - completed
          - failed
          - cancelled
          type: string
        messageId:
          description: The message that it answers. The feed lacks one that has the
            role `app`.
          type: string
        error:
          $ref: '#/components/schemas/Failure'
      required:
      - id
      - status
      - messageId
      title: FeedRun
      type: object
    FilePart:
      properties:
        id:
          type: string
        kind:
          const: file
          type: string
        attachmentId:
          format: uuid
          type: string
        name:
          type: string
        mediaType:
          type: string
        size:
          description: In bytes.
          type: integer
      required:
      - id
      - kind
      - attachmentId
      - name
      - mediaType
      - size
      title: FilePart
      type: object
    Frame:
      description: One server-sent event. Comments are heartbeats. After a frame named
        `resnapshot`, take a new snapshot.
      properties:
        event:
          enum:
          - formation.event
          - resnapshot
          type: string
        id:
          description: The event's sequence.
          type: string
        data:
          contentMediaType: application/json
          contentSchema:
            anyOf:
            - $ref: '#/components/schemas/FeedEvent'
            - const: {}
          description: A `FeedEvent`, or `{}` for `resnapshot`.
          type: string
      required:
      - event
      - data
      title: Frame
      type: object
    HiddenMessage:
      type: object
      properties:
        kind:
          enum:
          - message
          - reply
          - progress
          - notice
          - card
          - handover
          - summary
          type: string
          readOnly: true
        key:
          type: string
          readOnly: true
        text:
          type: string
          readOnly: true
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - created_at
      - key
      - kind
      - text
    IgnoredMessage:
      type: object
      properties:
        conversation_key:
          type: string
          readOnly: true
        message_id:
          type: string
          readOnly: true
        reason:
          enum:
          - actor_not_allowed
          - agent_disabled
          - no_text
          - too_long
          - too_many_queued
          - over_budget
          - wrong_code
          - feed_unavailable
          - conversation_unavailable
          type: string
          readOnly: true
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - conversation_key
      - created_at
      - message_id
      - reason
    InputResult:
      properties:
        input:
          discriminator:
            mapping:
              client_tool: '#/components/schemas/ClientToolInput'
              confirmation: '#/components/schemas/ConfirmationInput'
              sign_in: '#/components/schemas/SignInInput'
            propertyName: kind
          oneOf:
          - $ref: '#/components/schemas/ConfirmationInput'
          - $ref: '#/components/schemas/ClientToolInput'
          - $ref: '#/components/schemas/SignInInput'
      required:
      - input
      title: InputResult
      type: object
    InputUpsert:
      description: Replace the input with this id, or else append it.
      properties:
        type:
          const: input.upsert
          type: string
        input:
          discriminator:
            mapping:
              client_tool: '#/components/schemas/ClientToolInput'
              confirmation: '#/components/schemas/ConfirmationInput'
              sign_in: '#/components/schemas/SignInInput'
            propertyName: kind
          oneOf:
          - $ref: '#/components/schemas/ConfirmationInput'
          - $ref: '#/components/schemas/ClientToolInput'
          - $ref: '#/components/schemas/SignInInput'
      required:
      - type
      - input
      title: InputUpsert
      type: object
    Learned:
      type: object
      properties:
        learned:
          type: object
          additionalProperties: {}
          description: By name. `bare_reasoning` and `labels_late` hold the number
            of responses without that sign after which it lapses, from 20 down.
      required:
      - learned
    Link:
      properties:
        url:
          type: string
        title:
          type: string
        cited:
          description: Whether the reply's text holds the address.
          type: boolean
      required:
      - url
      - title
      - cited
      title: Link
      type: object
    ListRequest:
      type: object
      properties:
        operation:
          enum:
          - list_conversations
          type: string
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        limit:
          type:
          - integer
          - 'null'
          maximum: 200
          minimum: 1
          description: 50 by default.
        cursor:
          type:
          - string
          - 'null'
          minLength: 1
          pattern: ^([0-9]{1,17})-([0-9a-f]{32})$
          maxLength: 256
        key_prefix:
          type:
          - string
          - integer
          - 'null'
          description: Only keys that start with this.
          maxLength: 256
      required:
      - actor_id
      - operation
      additionalProperties: false
    ListedActor:
      type: object
      properties:
        connector_id:
          type: string
          format: uuid
        actor_id:
          type: string
          maxLength: 256
      required:
      - actor_id
      - connector_id
    ListedActorRequest:
      type: object
      properties:
        connector_id:
          type: string
          format: uuid
        actor_id:
          type: string
          minLength: 1
          maxLength: 256
      required:
      - actor_id
      - connector_id
      additionalProperties: false
    ListedConversation:
      properties:
        conversation_key:
          type: string
        title:
          description: The start of the first message, until it is renamed.
          type: string
        created_at:
          format: date-time
          type: string
        updated_at:
          format: date-time
          type: string
      required:
      - conversation_key
      - title
      - created_at
      - updated_at
      title: ListedConversation
      type: object
    ListedTool:
      type: object
      properties:
        name:
          type: string
        description:
          type: string
        read_only:
          type: boolean
      required:
      - description
      - name
      - read_only
    Message:
      type: object
      properties:
        id:
          type: string
          description: As in the feed, such as `message:q1` or `reply:q1`.
        kind:
          enum:
          - message
          - reply
          - progress
          - notice
          - card
          - handover
          - summary
          type: string
        role:
          enum:
          - user
          - agent
          - staff
          type: string
        actor_id:
          type: string
          description: The sender's, the agent's, or `staff`.
        actor_name:
          type: string
        text:
          type: string
        format:
          enum:
          - plain
          - markdown
          type: string
        files:
          type: array
          items:
            $ref: '#/components/schemas/MessageFile'
        sources:
          type: array
          items:
            $ref: '#/components/schemas/MessageSource'
        card:
          anyOf:
          - $ref: '#/components/schemas/MessageCard'
          - type: 'null'
        status:
          enum:
          - complete
          - failed
          type: string
          description: A failed answer broke off.
        run_id:
          type:
          - string
          - 'null'
          format: uuid
          description: The run that it started, or that wrote it.
        rating:
          enum:
          - up
          - down
          - null
          type:
          - string
          - 'null'
        rating_comment:
          type:
          - string
          - 'null'
        created_at:
          type: string
          format: date-time
      required:
      - actor_id
      - actor_name
      - card
      - created_at
      - files
      - format
      - id
      - kind
      - rating
      - rating_comment
      - role
      - run_id
      - sources
      - status
      - text
    MessageCard:
      type: object
      properties:
        type:
          type: string
        data: {}
      required:
      - data
      - type
    MessageFile:
      type: object
      properties:
        attachment_id:
          type: string
          format: uuid
        name:
          type: string
        media_type:
          type: string
        size:
          type: integer
      required:
      - attachment_id
      - media_type
      - name
      - size
    MessageRequest:
      type: object
      properties:
        conversation_key:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          description: Taken from the app's own login, never from its client.
          maxLength: 256
        message_id:
          type:
          - string
          - integer
          minLength: 1
          description: Unique within the conversation. Repeating a request is safe.
          maxLength: 256
        text:
          type:
          - string
          - 'null'
          description: Needed unless there are `attachments`.
          maxLength: 100000
        attachments:
          type:
          - array
          - 'null'
          items:
            type: string
            format: uuid
          description: Ids of this actor's uploads to this conversation. Needs `attachments`.
          maxItems: 10
        actor_name:
          type:
          - string
          - 'null'
          maxLength: 256
        role:
          enum:
          - user
          - app
          - null
          type:
          - string
          - 'null'
          description: '`user` by default. No reader sees an `app` message, so the
            agent speaks first. It needs `post`.'
        audience:
          enum:
          - private
          - shared
          - null
          type:
          - string
          - 'null'
        replaces:
          type:
          - string
          - integer
          - 'null'
          minLength: 1
          description: An earlier `message_id`. That exchange and all later ones are
            removed. Needs `rewrite`.
          maxLength: 256
        if_busy:
          enum:
          - queue
          - reject
          - interrupt
          - null
          type:
          - string
          - 'null'
          description: '`queue` by default. `interrupt` needs `commands_enabled`.'
        client_tools:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/ClientToolRequest'
          description: Tools that the page answers, for this run alone. Needs `client_tools`.
          maxItems: 32
        context:
          type:
          - object
          - 'null'
          additionalProperties: {}
          description: What the app knows, for this run's model and tools. At most
            16 KiB.
      required:
      - actor_id
      - conversation_key
      - message_id
      additionalProperties: false
    MessageSource:
      type: object
      properties:
        url:
          type: string
        title:
          type: string
        cited:
          type: boolean
      required:
      - cited
      - title
      - url
    MessageUpsert:
      description: Replace the message with this id, keeping its position, or else
        append it.
      properties:
        type:
          const: message.upsert
          type: string
        message:
          $ref: '#/components/schemas/FeedMessage'
      required:
      - type
      - message
      title: MessageUpsert
      type: object
    Model:
      type: object
      properties:
        name:
          type: string
          description: What agents call this model.
          pattern: ^\w[\w.:-]*$
          maxLength: 100
        api:
          enum:
          - chat_completions
          - responses
          - openrouter
          - anthropic
          type: string
        base_url:
          type: string
          description: Such as https://api.openai.com/v1
          maxLength: 2000
        model:
          type: string
          description: The provider's name for it.
          maxLength: 200
        parameters:
          type: object
          additionalProperties: {}
          description: Extra fields for each request.
        answer_mode:
          enum:
          - no_tools
          - tool_choice_none
          - flatten
          type: string
          description: How the public answer is requested once tool work is over.
        starts_in_reasoning:
          type: boolean
          description: Its output is reasoning until the first closing think tag.
        always_buffer:
          type: boolean
          description: Never stream this model's answers.
        allow_missing_finish_reason:
          type: boolean
          description: For servers that never send one. A cut answer then passes as
            whole.
        history_budget:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: Characters of earlier exchanges to send. Keep it below the
            model's window. Past it, tool results shrink first, then long exchanges
            lose their middles, and only then do the oldest go.
        require_handoff:
          type: boolean
          description: Make it call a tool until it calls begin_answer. For models
            that skip that call, and so never stream.
        accepts:
          type: array
          items:
            enum:
            - image
            - pdf
            type: string
          description: Which files it can see, besides text.
        idle_timeout_seconds:
          type: integer
          maximum: 3600
          minimum: 1
          description: How long a streamed request may go without progress.
        total_timeout_seconds:
          type: integer
          maximum: 3600
          minimum: 1
          description: How long one request may take in all.
      required:
      - accepts
      - allow_missing_finish_reason
      - always_buffer
      - answer_mode
      - api
      - base_url
      - history_budget
      - idle_timeout_seconds
      - model
      - name
      - parameters
      - require_handoff
      - starts_in_reasoning
      - total_timeout_seconds
    ModelRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          description: What agents call this model.
          pattern: ^\w[\w.:-]*$
          maxLength: 100
        api:
          enum:
          - chat_completions
          - responses
          - openrouter
          - anthropic
          type: string
        base_url:
          type: string
          minLength: 1
          description: Such as https://api.openai.com/v1
          maxLength: 2000
        api_key:
          writeOnly: true
          anyOf:
          - type: string
            pattern: ^[ -~]*$
            maxLength: 8192
          - type: string
            maxLength: 0
        headers:
          type: object
          additionalProperties:
            type: string
            minLength: 1
          writeOnly: true
          description: Sent with every request to the provider. A PATCH replaces them
            all.
        model:
          type: string
          minLength: 1
          description: The provider's name for it.
          maxLength: 200
        parameters:
          type: object
          additionalProperties: {}
          description: Extra fields for each request.
        answer_mode:
          enum:
          - no_tools
          - tool_choice_none
          - flatten
          type: string
          description: How the public answer is requested once tool work is over.
        starts_in_reasoning:
          type: boolean
          description: Its output is reasoning until the first closing think tag.
        always_buffer:
          type: boolean
          description: Never stream this model's answers.
        allow_missing_finish_reason:
          type: boolean
          description: For servers that never send one. A cut answer then passes as
            whole.
        history_budget:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: Characters of earlier exchanges to send. Keep it below the
            model's window. Past it, tool results shrink first, then long exchanges
            lose their middles, and only then do the oldest go.
        require_handoff:
          type: boolean
          description: Make it call a tool until it calls begin_answer. For models
            that skip that call, and so never stream.
        accepts:
          type: array
          items:
            enum:
            - image
            - pdf
            type: string
          description: Which files it can see, besides text.
        idle_timeout_seconds:
          type: integer
          maximum: 3600
          minimum: 1
          description: How long a streamed request may go without progress.
        total_timeout_seconds:
          type: integer
          maximum: 3600
          minimum: 1
          description: How long one request may take in all.
      required:
      - base_url
      - model
      - name
      additionalProperties: false
    PaginatedAgentList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type:
          - string
          - 'null'
          format: uri
        previous:
          type:
          - string
          - 'null'
          format: uri
        results:
          type: array
          items:
            $ref: '#/components/schemas/Agent'
    PaginatedConnectorList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type:
          - string
          - 'null'
          format: uri
        previous:
          type:
          - string
          - 'null'
          format: uri
        results:
          type: array
          items:
            $ref: '#/components/schemas/Connector'
    PaginatedConversationList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type:
          - string
          - 'null'
          format: uri
        previous:
          type:
          - string
          - 'null'
          format: uri
        results:
          type: array
          items:
            $ref: '#/components/schemas/Conversation'
    PaginatedMessageList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type:
          - string
          - 'null'
          format: uri
        previous:
          type:
          - string
          - 'null'
          format: uri
        results:
          type: array
          items:
            $ref: '#/components/schemas/Message'
    PaginatedModelList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type:
          - string
          - 'null'
          format: uri
        previous:
          type:
          - string
          - 'null'
          format: uri
        results:
          type: array
          items:
            $ref: '#/components/schemas/Model'
    PaginatedRevisionList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type:
          - string
          - 'null'
          format: uri
        previous:
          type:
          - string
          - 'null'
          format: uri
        results:
          type: array
          items:
            $ref: '#/components/schemas/Revision'
    PaginatedRunList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type:
          - string
          - 'null'
          format: uri
        previous:
          type:
          - string
          - 'null'
          format: uri
        results:
          type: array
          items:
            $ref: '#/components/schemas/Run'
    PaginatedToolSourceList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type:
          - string
          - 'null'
          format: uri
        previous:
          type:
          - string
          - 'null'
          format: uri
        results:
          type: array
          items:
            $ref: '#/components/schemas/ToolSource'
    PaginatedUsageTotalList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type:
          - string
          - 'null'
          format: uri
        previous:
          type:
          - string
          - 'null'
          format: uri
        results:
          type: array
          items:
            $ref: '#/components/schemas/UsageTotal'
    PatchedAgentRequest:
      type: object
      properties:
        slug:
          type: string
          minLength: 1
          description: Its name in the operator API.
          maxLength: 100
          pattern: ^[-a-zA-Z0-9_]+$
        name:
          type: string
          minLength: 1
          description: What readers see.
          maxLength: 200
        instructions:
          type: string
          maxLength: 100000
        model:
          type: string
          minLength: 1
          description: A model's name.
        enabled:
          type: boolean
          description: Disabling it hides its conversations, and fails its unfinished
            runs.
        reply_schema:
          type:
          - object
          - 'null'
          additionalProperties: {}
          description: A JSON Schema that every reply must meet. Such replies never
            stream.
        max_inferences:
          type: integer
          maximum: 200
          minimum: 1
          description: How often one turn may ask the model, not counting retries.
        fallback_model:
          type:
          - string
          - 'null'
          minLength: 1
          description: The name of the model that takes over a turn when the first
            is throttled, is down or refuses its key.
        daily_tokens_per_actor:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1
          format: int64
          description: Once someone has used this many, their messages are refused
            until 00:00 UTC. Empty is no limit.
        hand_over_when:
          type: string
          description: When the agent should pass a conversation to a person, such
            as “The user asks for one.” It applies on connections that allow handing
            over.
          maxLength: 800
        summarize_history:
          type: boolean
          description: Before old messages leave the prompt, the model writes a summary
            that takes their place. That costs an extra request now and then, after
            a reply.
        operators:
          type: array
          items:
            type: string
            minLength: 1
          description: Usernames. Only a superuser may change them.
        support:
          type: array
          items:
            type: string
            minLength: 1
          description: Usernames. They read conversations and runs, pause, reply and
            decide approvals. Only a superuser may change them.
      additionalProperties: false
    PatchedConnectorRequest:
      type: object
      properties:
        kind:
          enum:
          - generic
          - slack
          - telegram
          - teams
          type: string
        name:
          type: string
          minLength: 1
          maxLength: 200
        streaming_enabled:
          type: boolean
          title: Stream answers
        stream_remarks:
          type: boolean
          title: Stream remarks too
          description: An agent with tools then streams on any model, and one request
            sooner. Readers also see what the model says before a tool call, until
            its next words replace that.
        stream_code:
          type: boolean
          title: Stream code too
          description: Keep streaming through code, tables and maths. When off, all
            that follows an answer's first backtick, brace or angle bracket arrives
            at the end.
        progress_enabled:
          type: boolean
          title: Post progress
        streaming_scope:
          enum:
          - direct
          - chats
          - all
          type: string
          title: Scope
          description: Where to stream and post progress.
        commands_enabled:
          type: boolean
          title: Let readers stop answers
        capabilities:
          type: array
          items:
            enum:
            - history
            - rewrite
            - confirm
            - attachments
            - post
            - handover
            - client_tools
            - sign_in
            type: string
          description: What readers may do. Chat platforms take only `confirm`, `attachments`,
            `handover` and `sign_in`.
        webhook_url:
          type: string
          description: Receives each reply, progress notice and failure as a signed
            POST.
          maxLength: 2000
        allowed_actors:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 256
          description: User ids, or `["*"]`. Telegram defaults to nobody, Slack and
            Teams to everyone.
        max_unfinished_per_actor:
          type:
          - integer
          - 'null'
          maximum: 2147483647
          minimum: 1
          title: Unanswered messages per person
          description: The most that one person may have at once, across conversations.
            Empty means no limit.
        sign_in_return_url:
          type: string
          title: Return here after a sign-in
          description: A page of your app that has the chat. Without one, people are
            shown a code to paste.
          maxLength: 2000
        bot_token:
          type: string
          writeOnly: true
          minLength: 1
          description: Required for Slack and Telegram.
          pattern: ^[ -~]*$
          maxLength: 1000
        signing_secret:
          type: string
          writeOnly: true
          minLength: 1
          description: Required for Slack.
          pattern: ^[ -~]*$
          maxLength: 1000
        app_token:
          writeOnly: true
          description: Turns on Slack's Socket Mode. An empty one turns it off.
          anyOf:
          - type: string
            pattern: ^[ -~]*$
            maxLength: 1000
          - type: string
            maxLength: 0
        app_id:
          type: string
          writeOnly: true
          minLength: 1
          description: Required for Teams.
          pattern: ^[ -~]*$
          maxLength: 1000
        app_password:
          type: string
          writeOnly: true
          minLength: 1
          description: Required for Teams.
          pattern: ^[ -~]*$
          maxLength: 1000
        tenant_id:
          type: string
          writeOnly: true
          minLength: 1
          description: Required for Teams.
          pattern: ^[ -~]*$
          maxLength: 1000
      additionalProperties: false
    PatchedConversationRequest:
      type: object
      properties:
        revoked:
          type: boolean
        paused:
          type: boolean
          description: While it is, no message starts a run. Pausing needs `handover`.
      additionalProperties: false
    PatchedModelRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          description: What agents call this model.
          pattern: ^\w[\w.:-]*$
          maxLength: 100
        api:
          enum:
          - chat_completions
          - responses
          - openrouter
          - anthropic
          type: string
        base_url:
          type: string
          minLength: 1
          description: Such as https://api.openai.com/v1
          maxLength: 2000
        api_key:
          writeOnly: true
          anyOf:
          - type: string
            pattern: ^[ -~]*$
            maxLength: 8192
          - type: string
            maxLength: 0
        headers:
          type: object
          additionalProperties:
            type: string
            minLength: 1
          writeOnly: true
          description: Sent with every request to the provider. A PATCH replaces them
            all.
        model:
          type: string
          minLength: 1
          description: The provider's name for it.
          maxLength: 200
        parameters:
          type: object
          additionalProperties: {}
          description: Extra fields for each request.
        answer_mode:
          enum:
          - no_tools
          - tool_choice_none
          - flatten
          type: string
          description: How the public answer is requested once tool work is over.
        starts_in_reasoning:
          type: boolean
          description: Its output is reasoning until the first closing think tag.
        always_buffer:
          type: boolean
          description: Never stream this model's answers.
        allow_missing_finish_reason:
          type: boolean
          description: For servers that never send one. A cut answer then passes as
            whole.
        history_budget:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: Characters of earlier exchanges to send. Keep it below the
            model's window. Past it, tool results shrink first, then long exchanges
            lose their middles, and only then do the oldest go.
        require_handoff:
          type: boolean
          description: Make it call a tool until it calls begin_answer. For models
            that skip that call, and so never stream.
        accepts:
          type: array
          items:
            enum:
            - image
            - pdf
            type: string
          description: Which files it can see, besides text.
        idle_timeout_seconds:
          type: integer
          maximum: 3600
          minimum: 1
          description: How long a streamed request may go without progress.
        total_timeout_seconds:
          type: integer
          maximum: 3600
          minimum: 1
          description: How long one request may take in all.
      additionalProperties: false
    PatchedToolSourceRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          maxLength: 200
        url:
          type: string
          minLength: 1
          description: An MCP server that speaks streamable HTTP.
          maxLength: 2000
        headers:
          type: object
          additionalProperties:
            type: string
            minLength: 1
          writeOnly: true
          description: Sent with every request to the server. A PATCH replaces them
            all.
        enabled:
          type: boolean
          description: Turn this off to pause the source. That hides nothing.
        disclosure:
          enum:
          - everyone
          - private
          - listed
          - nobody
          type: string
          description: Narrowing this hides conversations that used the source from
            anyone it leaves out.
        actors:
          type: array
          items:
            $ref: '#/components/schemas/ListedActorRequest'
          description: Whom a `listed` source is disclosable to.
        public_parts:
          type: boolean
          title: Show links and cards
          description: Readers get the links in its results as a reply's sources,
            and its cards. The rest stays private.
        allowed_tools:
          type:
          - array
          - 'null'
          items:
            type: string
            minLength: 1
          description: Tools to offer. Null, the default, offers all.
        confirmation_required:
          type: array
          items:
            type: string
            minLength: 1
          description: Tools that wait for the person who asked.
        approval_required:
          type: array
          items:
            type: string
            minLength: 1
          description: Tools that wait for an operator.
        auth:
          enum:
          - shared
          - per_actor
          type: string
          title: Call it
          description: A source that acts as each person is offered only in private,
            on connections that allow sign-ins.
        oauth_client_id:
          type: string
          description: Only for an authorization server at which Formation cannot
            register itself.
          maxLength: 1000
        oauth_client_secret:
          writeOnly: true
          anyOf:
          - type: string
            pattern: ^[ -~]*$
            maxLength: 1000
          - type: string
            maxLength: 0
      additionalProperties: false
    PauseRequest:
      type: object
      properties:
        conversation_key:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          description: Taken from the app's own login, never from its client.
          maxLength: 256
        operation:
          enum:
          - pause_conversation
          type: string
        paused:
          type: boolean
      required:
      - actor_id
      - conversation_key
      - operation
      - paused
      additionalProperties: false
    Paused:
      properties:
        paused:
          type: boolean
      required:
      - paused
      title: Paused
      type: object
    PostRequest:
      type: object
      properties:
        conversation_key:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          description: Taken from the app's own login, never from its client.
          maxLength: 256
        operation:
          enum:
          - post_messages
          type: string
        messages:
          type: array
          items:
            $ref: '#/components/schemas/PostedMessageRequest'
          maxItems: 200
      required:
      - actor_id
      - conversation_key
      - messages
      - operation
      additionalProperties: false
    Posted:
      properties:
        posted:
          type: integer
        duplicates:
          description: How many were there already.
          type: integer
      required:
      - posted
      - duplicates
      title: Posted
      type: object
    PostedMessageRequest:
      type: object
      properties:
        message_id:
          type:
          - string
          - integer
          minLength: 1
          description: Unique within the conversation. Repeating a request is safe.
          maxLength: 256
        text:
          type:
          - string
          - 'null'
          description: Needed unless there are `attachments`.
          maxLength: 100000
        attachments:
          type:
          - array
          - 'null'
          items:
            type: string
            format: uuid
          description: Ids of this actor's uploads to this conversation. Needs `attachments`.
          maxItems: 10
        role:
          enum:
          - user
          - agent
          - staff
          - app
          type: string
          description: No reader sees an `app` message.
        author_name:
          type:
          - string
          - 'null'
          maxLength: 256
        created_at:
          type:
          - string
          - 'null'
          format: date-time
          description: With a time zone. It sets `createdAt`, and never the order.
      required:
      - message_id
      - role
      additionalProperties: false
    PutCredentialRequest:
      type: object
      properties:
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        source:
          type: string
          minLength: 1
          description: The tool source's name.
          maxLength: 200
        operation:
          enum:
          - put_credential
          type: string
        token:
          type: string
          minLength: 1
          description: Sent to that source as a bearer token.
          maxLength: 16000
        expires_at:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - actor_id
      - operation
      - source
      - token
      additionalProperties: false
    RateRequest:
      type: object
      properties:
        conversation_key:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          description: Taken from the app's own login, never from its client.
          maxLength: 256
        operation:
          enum:
          - rate_message
          type: string
        message_id:
          type:
          - string
          - integer
          minLength: 1
          description: 'As in the feed: `reply:q1`.'
          maxLength: 262
        rating:
          enum:
          - up
          - down
          - null
          type:
          - string
          - 'null'
          description: Null takes it back, with its comment.
        comment:
          type:
          - string
          - 'null'
          description: For operators.
          maxLength: 10000
      required:
      - actor_id
      - conversation_key
      - message_id
      - operation
      - rating
      additionalProperties: false
    ReadAttachmentRequest:
      type: object
      properties:
        conversation_key:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          description: Taken from the app's own login, never from its client.
          maxLength: 256
        operation:
          enum:
          - read_attachment
          type: string
        attachment_id:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
      required:
      - actor_id
      - attachment_id
      - conversation_key
      - operation
      additionalProperties: false
    Receipt:
      properties:
        message_id:
          type: string
        run_id:
          anyOf:
          - format: uuid
            type: string
          - type: 'null'
          description: Null if the conversation was paused.
        duplicate:
          description: This repeats an earlier request, and starts nothing.
          type: boolean
      required:
      - message_id
      - run_id
      - duplicate
      title: Receipt
      type: object
    Refusal:
      type: object
      properties:
        error:
          $ref: '#/components/schemas/Error'
      required:
      - error
    RenameRequest:
      type: object
      properties:
        conversation_key:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          description: Taken from the app's own login, never from its client.
          maxLength: 256
        operation:
          enum:
          - rename_conversation
          type: string
        title:
          type: string
          description: An empty one restores the automatic title.
          maxLength: 200
      required:
      - actor_id
      - conversation_key
      - operation
      - title
      additionalProperties: false
    RespondRequest:
      type: object
      properties:
        conversation_key:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          description: Taken from the app's own login, never from its client.
          maxLength: 256
        operation:
          enum:
          - respond_input
          type: string
        input_id:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        approved:
          type: boolean
          description: For a confirmation. False declines any kind of input.
        value:
          description: A client tool's result, up to 64 KiB, or a sign-in's code.
          anyOf:
          - {}
          - type: 'null'
        error:
          type: string
          minLength: 1
          description: Why a client tool failed.
          maxLength: 10000
      required:
      - actor_id
      - conversation_key
      - input_id
      - operation
      additionalProperties: false
    Restored:
      type: object
      properties:
        changes:
          type: array
          items:
            $ref: '#/components/schemas/Change'
        notes:
          type: array
          items:
            type: string
          description: What could not be checked or done, if anything.
        revision:
          type:
          - integer
          - 'null'
          description: The latest one now. Null in a dry run.
      required:
      - changes
      - revision
    Revision:
      type: object
      properties:
        number:
          type: integer
          readOnly: true
        created_at:
          type: string
          format: date-time
          readOnly: true
        author:
          type:
          - string
          - 'null'
          readOnly: true
          description: A username, or `apply_agent`. Null for an upgrade, or a change
            made in the database.
        definition:
          type: object
          description: An agent's fields, with those of its tool sources and connections,
            as their own routes take them. A generic connection also takes `secret`.
            A secret reads as `${VARIABLE}`, which keeps the stored one.
          properties:
            slug:
              type: string
            tool_sources:
              type: array
              items:
                type: object
                additionalProperties: {}
            connections:
              type: array
              items:
                type: object
                additionalProperties: {}
          additionalProperties: {}
          readOnly: true
      required:
      - author
      - created_at
      - definition
      - number
    RotationRequest:
      type: object
      properties:
        secret:
          type: string
          minLength: 1
          description: 32 to 256 characters. Leave it out to have one made.
          pattern: ^[ -~]*$
      additionalProperties: false
    Run:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        conversation_id:
          type: string
          format: uuid
        status:
          enum:
          - queued
          - running
          - waiting_input
          - completed
          - failed
          - cancelled
          type: string
          readOnly: true
        error:
          readOnly: true
          anyOf:
          - $ref: '#/components/schemas/RunError'
          - type: 'null'
        created_at:
          type: string
          format: date-time
          readOnly: true
        first_word_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
        attempts:
          type: array
          items:
            $ref: '#/components/schemas/Attempt'
        tool_calls:
          type: array
          items:
            $ref: '#/components/schemas/ToolCall'
        approvals:
          type: array
          items:
            $ref: '#/components/schemas/Approval'
        deliveries:
          type: array
          items:
            $ref: '#/components/schemas/Delivery'
        source_errors:
          type:
          - object
          - 'null'
          additionalProperties:
            type: string
          description: What failed or was left out, by the tool source's name. Null
            until the turn starts.
        confirmations:
          type: array
          items:
            $ref: '#/components/schemas/Confirmation'
          description: Only the reader can decide these.
        client_tools:
          type: array
          items:
            $ref: '#/components/schemas/ClientToolCall'
          description: The calls that the page was asked to answer.
        rating:
          enum:
          - up
          - down
          - null
          type:
          - string
          - 'null'
          description: The reader's, of the reply.
        rating_comment:
          type:
          - string
          - 'null'
        replaced:
          type: boolean
          readOnly: true
          description: An edit removed its question and its reply.
        revision:
          type:
          - integer
          - 'null'
          description: The agent's, when the turn started. Null until then, and for
            runs from before 0.3.
      required:
      - approvals
      - attempts
      - client_tools
      - confirmations
      - conversation_id
      - created_at
      - deliveries
      - error
      - finished_at
      - first_word_at
      - id
      - rating
      - rating_comment
      - replaced
      - revision
      - source_errors
      - status
      - tool_calls
    RunError:
      type: object
      properties:
        code:
          enum:
          - provider_error
          - truncated
          - invalid_reply
          - disclosure_denied
          - step_limit
          - internal
          type: string
        reason:
          enum:
          - context_overflow
          - agent_too_large
          - content_filtered
          type: string
        message:
          type: string
      required:
      - code
      - message
    RunUpsert:
      description: Replace the run with this id, or else append it.
      properties:
        type:
          const: run.upsert
          type: string
        run:
          $ref: '#/components/schemas/FeedRun'
      required:
      - type
      - run
      title: RunUpsert
      type: object
    SecretResult:
      type: object
      properties:
        connector:
          $ref: '#/components/schemas/Connector'
        secret:
          type:
          - string
          - 'null'
          description: Shown only now. Null for Slack and Teams, which issue their
            own.
      required:
      - connector
      - secret
    SignInInput:
      description: The run needs the reader's own account with a tool source.
      properties:
        id:
          format: uuid
          type: string
        runId:
          format: uuid
          type: string
        after:
          description: The id of the last card or progress notice that the run had
            shown by then.
          type: string
        kind:
          const: sign_in
          type: string
        status:
          enum:
          - pending
          - answered
          - denied
          - expired
          type: string
        source:
          type: string
        url:
          description: For the reader to open. Empty if only the app can give the
            credential.
          type: string
      required:
      - id
      - runId
      - kind
      - status
      - source
      - url
      title: SignInInput
      type: object
    Snapshot:
      properties:
        conversationId:
          type: string
        sequence:
          maximum: 9007199254740991
          minimum: 0
          type: integer
        paused:
          description: While it is, people answer, and a message starts no run.
          type: boolean
        messages:
          items:
            $ref: '#/components/schemas/FeedMessage'
          type: array
        runs:
          items:
            $ref: '#/components/schemas/FeedRun'
          type: array
        inputs:
          items:
            discriminator:
              mapping:
                client_tool: '#/components/schemas/ClientToolInput'
                confirmation: '#/components/schemas/ConfirmationInput'
                sign_in: '#/components/schemas/SignInInput'
              propertyName: kind
            oneOf:
            - $ref: '#/components/schemas/ConfirmationInput'
            - $ref: '#/components/schemas/ClientToolInput'
            - $ref: '#/components/schemas/SignInInput'
          type: array
        hasMore:
          description: Present if `limit` or `before` was sent.
          type: boolean
      required:
      - conversationId
      - sequence
      - paused
      - messages
      - runs
      - inputs
      title: Snapshot
      type: object
    SnapshotRequest:
      type: object
      properties:
        conversation_key:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          description: Taken from the app's own login, never from its client.
          maxLength: 256
        operation:
          enum:
          - snapshot_conversation
          type: string
        limit:
          type:
          - integer
          - 'null'
          maximum: 2147483647
          minimum: 1
          description: The newest N messages.
        before:
          type:
          - string
          - integer
          - 'null'
          minLength: 1
          description: Only messages that come before the one with this id.
          maxLength: 265
      required:
      - actor_id
      - conversation_key
      - operation
      additionalProperties: false
    SourcePart:
      description: A link that a tool returned in this reply's run.
      properties:
        url:
          type: string
        title:
          type: string
        cited:
          type: boolean
        id:
          type: string
        kind:
          const: source
          type: string
      required:
      - url
      - title
      - cited
      - id
      - kind
      title: SourcePart
      type: object
    StaffReplyRequest:
      type: object
      properties:
        message_id:
          type:
          - string
          - integer
          minLength: 1
          description: Unique within the conversation. Repeating a request is safe.
          maxLength: 250
        text:
          type: string
          minLength: 1
          description: Markdown.
          maxLength: 100000
        author_name:
          type:
          - string
          - 'null'
          description: '`Support` by default.'
          maxLength: 256
      required:
      - message_id
      - text
      additionalProperties: false
    StreamRequest:
      type: object
      properties:
        conversation_key:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          description: Taken from the app's own login, never from its client.
          maxLength: 256
        operation:
          enum:
          - stream_conversation
          type: string
        after_sequence:
          type: integer
          maximum: 9007199254740991
          minimum: 0
          format: int64
      required:
      - actor_id
      - after_sequence
      - conversation_key
      - operation
      additionalProperties: false
    StreamingRequest:
      type: object
      description: Send at least one field. The others keep their values.
      properties:
        enabled:
          type: boolean
        progress_enabled:
          type: boolean
          description: Slack and Teams only.
        scope:
          enum:
          - direct
          - chats
          - all
          type: string
          description: Slack and Teams only.
      additionalProperties: false
    StreamingResult:
      type: object
      properties:
        connector:
          $ref: '#/components/schemas/Connector'
        status:
          enum:
          - active
          - saved_restart_required
          type: string
          description: '`saved_restart_required`: saved, but this process lacks the
            key to its credentials.'
      required:
      - connector
      - status
    TextDelta:
      description: Append to a text part.
      properties:
        type:
          const: text.delta
          type: string
        messageId:
          type: string
        partId:
          type: string
        delta:
          type: string
      required:
      - type
      - messageId
      - partId
      - delta
      title: TextDelta
      type: object
    TextPart:
      properties:
        id:
          type: string
        kind:
          const: text
          type: string
        text:
          type: string
        format:
          enum:
          - plain
          - markdown
          type: string
        streaming:
          type: boolean
      required:
      - id
      - kind
      - text
      - format
      - streaming
      title: TextPart
      type: object
    ThreadMessage:
      type: object
      properties:
        conversation_key:
          type: string
        actor_name:
          type: string
        text:
          type: string
      required:
      - actor_name
      - conversation_key
      - text
    ToolCall:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        source_id:
          type:
          - string
          - 'null'
          format: uuid
        tool:
          type: string
          readOnly: true
        arguments:
          readOnly: true
          anyOf:
          - {}
          - type: 'null'
        status:
          enum:
          - pending
          - reserved
          - succeeded
          - failed
          - refused
          - unknown
          type: string
          readOnly: true
        result:
          type: string
          readOnly: true
        started_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
      required:
      - arguments
      - finished_at
      - id
      - result
      - source_id
      - started_at
      - status
      - tool
    ToolListing:
      type: object
      properties:
        tools:
          type: array
          items:
            $ref: '#/components/schemas/ListedTool'
          description: All that the server lists, offered or not.
        unmatched:
          type: array
          items:
            type: string
          description: The names in `confirmation_required` and `approval_required`
            that match none of them.
      required:
      - tools
      - unmatched
    ToolSource:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        name:
          type: string
          maxLength: 200
        url:
          type: string
          description: An MCP server that speaks streamable HTTP.
          maxLength: 2000
        enabled:
          type: boolean
          description: Turn this off to pause the source. That hides nothing.
        disclosure:
          enum:
          - everyone
          - private
          - listed
          - nobody
          type: string
          description: Narrowing this hides conversations that used the source from
            anyone it leaves out.
        actors:
          type: array
          items:
            $ref: '#/components/schemas/ListedActor'
          description: Whom a `listed` source is disclosable to.
        public_parts:
          type: boolean
          title: Show links and cards
          description: Readers get the links in its results as a reply's sources,
            and its cards. The rest stays private.
        allowed_tools:
          type:
          - array
          - 'null'
          items:
            type: string
          description: Tools to offer. Null, the default, offers all.
        confirmation_required:
          type: array
          items:
            type: string
          description: Tools that wait for the person who asked.
        approval_required:
          type: array
          items:
            type: string
          description: Tools that wait for an operator.
        created_at:
          type: string
          format: date-time
          readOnly: true
        auth:
          enum:
          - shared
          - per_actor
          type: string
          title: Call it
          description: A source that acts as each person is offered only in private,
            on connections that allow sign-ins.
        oauth_client_id:
          type: string
          description: Only for an authorization server at which Formation cannot
            register itself.
          maxLength: 1000
        sign_in_problem:
          type: string
          readOnly: true
      required:
      - actors
      - allowed_tools
      - approval_required
      - auth
      - confirmation_required
      - created_at
      - disclosure
      - enabled
      - id
      - name
      - oauth_client_id
      - public_parts
      - sign_in_problem
      - url
    ToolSourceRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          maxLength: 200
        url:
          type: string
          minLength: 1
          description: An MCP server that speaks streamable HTTP.
          maxLength: 2000
        headers:
          type: object
          additionalProperties:
            type: string
            minLength: 1
          writeOnly: true
          description: Sent with every request to the server. A PATCH replaces them
            all.
        enabled:
          type: boolean
          description: Turn this off to pause the source. That hides nothing.
        disclosure:
          enum:
          - everyone
          - private
          - listed
          - nobody
          type: string
          description: Narrowing this hides conversations that used the source from
            anyone it leaves out.
        actors:
          type: array
          items:
            $ref: '#/components/schemas/ListedActorRequest'
          description: Whom a `listed` source is disclosable to.
        public_parts:
          type: boolean
          title: Show links and cards
          description: Readers get the links in its results as a reply's sources,
            and its cards. The rest stays private.
        allowed_tools:
          type:
          - array
          - 'null'
          items:
            type: string
            minLength: 1
          description: Tools to offer. Null, the default, offers all.
        confirmation_required:
          type: array
          items:
            type: string
            minLength: 1
          description: Tools that wait for the person who asked.
        approval_required:
          type: array
          items:
            type: string
            minLength: 1
          description: Tools that wait for an operator.
        auth:
          enum:
          - shared
          - per_actor
          type: string
          title: Call it
          description: A source that acts as each person is offered only in private,
            on connections that allow sign-ins.
        oauth_client_id:
          type: string
          description: Only for an authorization server at which Formation cannot
            register itself.
          maxLength: 1000
        oauth_client_secret:
          writeOnly: true
          anyOf:
          - type: string
            pattern: ^[ -~]*$
            maxLength: 1000
          - type: string
            maxLength: 0
      required:
      - name
      - url
      additionalProperties: false
    Upload:
      properties:
        attachment_id:
          format: uuid
          type: string
        name:
          type: string
        media_type:
          description: As judged by the content.
          type: string
        size:
          description: In bytes.
          type: integer
      required:
      - attachment_id
      - name
      - media_type
      - size
      title: Upload
      type: object
    UploadRequest:
      type: object
      properties:
        conversation_key:
          type:
          - string
          - integer
          minLength: 1
          maxLength: 256
        actor_id:
          type:
          - string
          - integer
          minLength: 1
          description: Taken from the app's own login, never from its client.
          maxLength: 256
        operation:
          enum:
          - upload_attachment
          type: string
        name:
          type: string
          minLength: 1
          maxLength: 255
        media_type:
          type:
          - string
          - 'null'
          description: Only its `charset` counts, for text that is not UTF-8. The
            content decides the rest.
          maxLength: 256
        data:
          type: string
          contentEncoding: base64
          description: The file, of at most 10 MiB, in base64.
      required:
      - actor_id
      - conversation_key
      - data
      - name
      - operation
      additionalProperties: false
    Usage:
      type: object
      properties:
        input_tokens:
          type:
          - integer
          - 'null'
        output_tokens:
          type:
          - integer
          - 'null'
        raw:
          description: As the provider reported it.
      required:
      - input_tokens
      - output_tokens
      - raw
    UsageTotal:
      type: object
      properties:
        key:
          type:
          - string
          - 'null'
          readOnly: true
          description: The day, the model's name, the actor's id or the revision's
            number. Null for actors who were erased, and for usage with no revision.
        connector_id:
          type: string
          format: uuid
          description: The actor's connection, with by=actor.
        runs:
          type: integer
          description: Those that asked a model.
        input_tokens:
          type: integer
        output_tokens:
          type: integer
      required:
      - input_tokens
      - key
      - output_tokens
      - runs
    Webhook:
      properties:
        type:
          enum:
          - reply
          - progress
          - card
          - run_failed
          - input
          - handover
          - approval
          - message
          - staff_message
          type: string
        delivery_id:
          description: The same on every try.
          format: uuid
          type: string
        conversation_key:
          type: string
        in_reply_to:
          description: Your own `message_id`. It comes with `run_id`, on all but `message`
            and `staff_message`.
          type: string
        run_id:
          format: uuid
          type: string
        text:
          description: Empty on `handover`, `approval` and a client tool's `input`.
          type: string
        sources:
          description: On a `reply` that has any.
          items:
            $ref: '#/components/schemas/Link'
          type: array
        card:
          $ref: '#/components/schemas/CardData'
        error:
          $ref: '#/components/schemas/Failure'
        partial_text:
          description: The reply up to the model's token limit.
          type: string
        input:
          discriminator:
            mapping:
              client_tool: '#/components/schemas/ClientToolInput'
              confirmation: '#/components/schemas/ConfirmationInput'
              sign_in: '#/components/schemas/SignInInput'
            propertyName: kind
          oneOf:
          - $ref: '#/components/schemas/ConfirmationInput'
          - $ref: '#/components/schemas/ClientToolInput'
          - $ref: '#/components/schemas/SignInInput'
        approval:
          $ref: '#/components/schemas/WebhookApproval'
        reason:
          description: On `handover`. The model wrote it for staff, and not for the
            user.
          type: string
        actor_id:
          description: The user, on `handover`, `message` and `staff_message`.
          type: string
        message_id:
          description: It comes with `author_name` and `attachments`, on `message`
            and `staff_message`.
          type: string
        author_name:
          type: string
        attachments:
          items:
            format: uuid
            type: string
          type: array
      required:
      - type
      - delivery_id
      - conversation_key
      - text
      title: Webhook
      type: object
    WebhookApproval:
      properties:
        id:
          format: uuid
          type: string
        tool:
          type: string
        status:
          enum:
          - pending
          - approved
          - denied
          - expired
          type: string
      required:
      - id
      - tool
      - status
      title: WebhookApproval
      type: object
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: From API tokens in the admin, or `manage.py create_token`.
    install:
      type: apiKey
      in: header
      name: X-Mesh-Install
      description: The connection's id.
    signature:
      type: apiKey
      in: header
      name: X-Mesh-Signature
      description: '`v1=` and the lower-case hex HMAC-SHA256 of `v1:in:<timestamp>:<exact
        body bytes>`, keyed by the connection''s secret.'
    timestamp:
      type: apiKey
      in: header
      name: X-Mesh-Timestamp
      description: Unix seconds, within 300 of the server's clock.
webhooks:
  delivery:
    post:
      summary: Something happened in a conversation
      description: Posted to a generic connection's `webhook_url`, at least once.
        It carries `X-Mesh-Install`, `X-Mesh-Timestamp` and `X-Mesh-Signature`, made
        as for a request but over `v1:out:<timestamp>:<exact body bytes>`.
      tags:
      - Webhooks
      responses:
        2XX:
          description: Received. Any other answer is retried for 24 hours.
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Webhook'
        required: true
