openapi: 3.1.0
info:
  title: ruleloop
  description: An agent that runs from a ruleset. Whoever holds the token is trusted to say who the user is.
security:
  - token: []

paths:
  /v1/messages:
    post:
      operationId: send
      summary: Answer a message. The turn is on disk before it is returned.
      parameters:
        - name: stream
          in: query
          description: Send `text` events as the reply grows. They are provisional until the `turn` event.
          schema: {type: boolean}
      requestBody: &message
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}
      responses:
        "200":
          description: The turn.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Turn"}}
            text/event-stream: {}
        default: &error {$ref: "#/components/responses/Error"}
  /v1/messages/later:
    post:
      operationId: sendLater
      summary: Queue a message for a worker. Its reply goes to the session's feed. Needs PostgreSQL.
      parameters:
        - {name: at, in: query, description: "When, as in 2027-03-02T09:00. Default: now.", schema: {type: string}}
      requestBody: *message
      responses:
        "202":
          description: It is queued.
          content:
            application/json:
              schema: {type: object, required: [session], properties: {session: {type: string}}}
        default: *error
  /v1/decide/{table}:
    post:
      operationId: decide
      summary: Consult a table. Facts that do not fit their fields give a decision whose status is `error`.
      parameters:
        - {name: table, in: path, required: true, schema: &name {$ref: "#/components/schemas/Name"}}
        - {name: explain, in: query, schema: {type: boolean}}
        - {name: now, in: query, description: "What now() is, as in 2027-03-02T09:00.", schema: {type: string}}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, description: "The facts, nested or dotted."}}}
      responses:
        "200":
          description: The decision.
          content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}
        default: *error
  /v1/scan:
    post:
      operationId: scan
      summary: Show what the input filters do to a text, and the times and entities in it. Nothing is stored.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: {type: string, maxLength: 200000}
                timezone: &timezone {type: [string, "null"], examples: [Asia/Shanghai]}
      responses:
        "200":
          description: What was found. Positions count characters, and `end` is exclusive.
          content: {application/json: {schema: {$ref: "#/components/schemas/Scan"}}}
        default: *error

  /v1/chat/completions:
    post:
      operationId: chat
      summary: Answer the last user message of an OpenAI chat.
      parameters:
        - {name: Idempotency-Key, in: header, description: The message's id., schema: {type: string}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Chat"}}}
      responses:
        "200":
          description: A chat completion, or its chunks, with the `turn` added.
          content:
            application/json:
              schema:
                type: object
                required: [id, object, created, model, choices, turn]
                properties:
                  choices: &objects {type: array, items: {type: object}}
                  turn:
                    description: A Turn. Without a `user` or a `session` in the request, it names no session or task.
                    type: object
                    required: [session, task, route, reply, status, reason]
            text/event-stream: {}
        default: *error
  /v1/models:
    get:
      operationId: models
      summary: List the one model, which is the ruleset.
      responses:
        "200":
          description: The list, as OpenAI gives it.
          content: {application/json: {schema: {type: object, required: [object, data], properties: {data: *objects}}}}
        default: *error

  /v1/sessions/{session}:
    parameters: &session
      - {name: session, in: path, required: true, description: Percent-encoded., schema: *name}
    get:
      operationId: session
      summary: Show a session as its last finished turn left it. Masked values stay masked.
      responses:
        "200":
          description: Its state.
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        default: *error
  /v1/sessions/{session}/explanation:
    parameters: *session
    get:
      operationId: explain
      summary: Tell each turn, with its filters, route, rules and calls.
      responses:
        "200":
          description: A text for each turn.
          content:
            application/json:
              schema: {type: object, required: [turns], properties: {turns: &texts {type: array, items: {type: string}}}}
        default: *error
  /v1/sessions/{session}/audit:
    parameters: *session
    get:
      operationId: audit
      summary: List every change to the session's fields.
      responses:
        "200":
          description: The changes, oldest first.
          content: {application/json: {schema: {type: object, required: [changes], properties: {changes: *objects}}}}
        default: *error
  /v1/sessions/{session}/feed:
    parameters: *session
    get:
      operationId: feed
      summary: Follow the replies that nobody was waiting for, such as a timer's.
      parameters:
        - name: after
          in: query
          description: The id of the last event seen. The header Last-Event-ID does the same.
          schema: {type: integer, minimum: 0, maximum: 999999999}
        - {name: follow, in: query, description: "`false` ends after what is there.", schema: {type: boolean, default: true}}
      responses:
        "200":
          description: A `turn` event for each.
          content: {text/event-stream: {}}
        default: *error
  /v1/sessions/{session}/events:
    parameters: *session
    post:
      operationId: deliver
      summary: Deliver an event to a task that waits for it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [event]
              properties:
                event: {$ref: "#/components/schemas/Id"}
                data: {}
                id: &optional_id {anyOf: [{$ref: "#/components/schemas/Id"}, {type: "null"}]}
      responses: &turn
        "200":
          description: The turn.
          content: {application/json: {schema: {$ref: "#/components/schemas/Turn"}}}
        default: *error
  /v1/sessions/{session}/pause:
    parameters: *session
    post:
      operationId: pause
      summary: Hold one task, or all. One that is running stops before its next side effect.
      requestBody: &task
        content:
          application/json: {schema: {type: object, additionalProperties: false, properties: {task: *optional_id}}}
      responses: *turn
  /v1/sessions/{session}/resume:
    parameters: *session
    post: {operationId: resume, summary: Let a paused task go on., requestBody: *task, responses: *turn}
  /v1/sessions/{session}/cancel:
    parameters: *session
    post: {operationId: cancel, summary: "End one task, or all.", requestBody: *task, responses: *turn}
  /v1/sessions/{session}/settle:
    parameters: *session
    post:
      operationId: settle
      summary: Record how a call with an unknown outcome ended. `call` is its key or its tool, if there are several.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [happened]
              additionalProperties: false
              properties: {happened: {type: boolean}, call: *optional_id}
      responses: *turn

  /v1/users/{user}:
    parameters: &user
      - {name: user, in: path, required: true, description: Percent-encoded., schema: *name}
    delete:
      operationId: erase
      summary: Erase all that is kept of a user.
      responses:
        "200":
          description: How many sessions went.
          content:
            application/json: {schema: {type: object, required: [sessions], properties: {sessions: {type: integer}}}}
        default: *error
  /v1/users/{user}/memory:
    parameters: *user
    get:
      operationId: memory
      summary: List what is remembered of a user.
      responses:
        "200":
          description: Each fact, with its history.
          content: {application/json: {schema: {type: object, required: [facts], properties: {facts: *objects}}}}
        default: *error
  /v1/users/{user}/memory/{field}:
    parameters: *user
    delete:
      operationId: forget
      summary: Remove a remembered field, or only its fact for `per`.
      parameters:
        - {name: field, in: path, required: true, schema: *name}
        - {name: per, in: query, schema: {type: string}}
      responses:
        "200":
          description: How many facts went.
          content: {application/json: {schema: {type: object, required: [facts], properties: {facts: {type: integer}}}}}
        default: *error
  /v1/users/{user}/warm:
    parameters: *user
    post:
      operationId: warm
      summary: Load a user's memory ahead of their first message.
      responses:
        "204": {description: It is loaded.}
        default: *error

  /v1/ruleset:
    get:
      operationId: ruleset
      summary: Show which ruleset is serving, and why the latest change was `rejected`, if it was.
      responses:
        "200":
          description: The ruleset.
          content:
            application/json:
              schema:
                type: object
                required: [name, version, tables, routes, rejected]
                properties:
                  name: {type: string}
                  version: {type: string}
                  tables: *texts
                  routes: *texts
                  rejected: &optional_text {type: [string, "null"]}
        default: *error
  /healthz:
    get:
      operationId: health
      summary: Whether the process answers.
      security: []
      responses: &fine
        "200":
          description: It does.
          content: {application/json: {schema: {type: object, required: [status], properties: {status: {const: ok}}}}}
        default: *error
  /readyz:
    get: {operationId: readiness, summary: Whether the store answers too., security: [], responses: *fine}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: The server's RULELOOP_TOKEN.}
  responses:
    Error:
      description: A 429 or a 503 comes with Retry-After, and the same message `id` is safe to send again.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [code, message]
                properties:
                  code:
                    enum: [bad_json, unauthorized, not_found, method_not_allowed, too_large, refused, busy, fault,
                           store_unavailable]
                  message: {type: string}
  schemas:
    Name: {type: string, minLength: 1, maxLength: 512}
    Id: {anyOf: [*name, {type: integer}]}
    Message:
      type: object
      description: A user's `text`, or else an `event` with its `data`.
      anyOf: [{required: [text]}, {required: [event]}]
      examples:
        - {text: I want to return A1234, session: s1, user: u1, id: m1}
      properties:
        text: {type: [string, "null"], maxLength: 200000}
        event: *optional_id
        data: {}
        session: *optional_id
        user: *optional_id
        id: *optional_id
        fields: &fields {type: [object, "null"]}
        timezone: *timezone
        address: *optional_id
    Turn:
      type: object
      required: [session, task, route, reply, status, reason]
      properties:
        session: {type: string}
        task: *optional_text
        route: *optional_text
        reply: {type: string}
        status: {enum: [resolved, waiting, escalated, blocked, cancelled]}
        reason: *optional_text
    Decision:
      type: object
      required: [status, value, rules, missing]
      properties:
        status: {enum: [decided, no_match, undecided, error]}
        value: {}
        rules: *texts
        missing: *texts
        error: {type: string}
        explanation: {type: string}
    Scan:
      type: object
      required: [text, blocked, hits, times, entities]
      properties:
        text: {type: string}
        blocked: {type: boolean}
        hits:
          type: array
          items:
            type: object
            required: [filter, start, end]
            properties: {filter: {type: string}, start: {type: integer}, end: {type: integer}}
        times: *objects
        entities: *objects
    Session:
      type: object
      required: [session, ruleset, user, route, status, reason, updated, fields, tasks, unsettled, history]
      properties:
        session: {type: string}
        ruleset: {type: string}
        user: *optional_text
        route: *optional_text
        status: {enum: [resolved, waiting, escalated, blocked, cancelled, running]}
        reason: *optional_text
        updated: {type: string, format: date-time}
        fields: {type: object}
        tasks:
          type: array
          items:
            type: object
            required: [task, route, status, paused, asks, awaits, fields]
            properties:
              task: {type: string}
              route: *optional_text
              status: {type: string}
              paused: {type: boolean}
              asks: *optional_text
              awaits: *texts
              fields: {type: object}
        unsettled:
          type: array
          items: {type: object, required: [call, tool], properties: {call: {type: string}, tool: {type: string}}}
        history:
          type: array
          items: {type: object, required: [text, reply], properties: {text: {type: string}, reply: {type: string}}}
    Chat:
      type: object
      required: [messages]
      examples:
        - {model: shop, user: u1, messages: [{role: user, content: I want to return A1234}]}
      properties:
        messages:
          type: array
          minItems: 1
          items:
            type: object
            required: [role]
            properties:
              role: {type: string, examples: [user, assistant]}
              content:
                type: [string, array, "null"]
                items: {type: object, required: [type, text], properties: {type: {const: text}, text: {type: string}}}
        stream: {type: [boolean, "null"]}
        session: *optional_id
        user: *optional_id
        id: *optional_id
        fields: *fields
        timezone: *timezone
        address: *optional_id
