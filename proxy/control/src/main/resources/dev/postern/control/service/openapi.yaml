openapi: 3.1.0
info:
  title: Postern's control API
  version: "1"
  description: >-
    Served on the socket control.sock in the state folder, where it needs no token, and over TLS if the
    config has control.address. A connection carries one call, of up to 64 KiB. A change is answered once
    the disk has it. The header Postern-Actor names whom the caller acts for, in the audit record.
security:
  - token: []
paths:
  /v1/clients:
    get:
      summary: List the temporary clients
      responses:
        "200":
          description: Without their passwords
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Client"}}}}
    post:
      summary: Make a temporary client
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [policy, ttl]
              additionalProperties: false
              properties:
                policy: {type: string}
                ttl: {$ref: "#/components/schemas/Duration"}
                name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"}
      responses:
        "201": {$ref: "#/components/responses/Client"}
        default: {$ref: "#/components/responses/Error"}
  /v1/clients/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    delete:
      summary: End a temporary client, with its open requests, leases, grants and approvals
      responses:
        "200": {$ref: "#/components/responses/Client"}
        default: {$ref: "#/components/responses/Error"}
  /v1/grants:
    get:
      summary: List the grants in force
      responses:
        "200":
          description: Those with time and uses left
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Grant"}}}}
    post:
      summary: Let a denial's client make that request, or more of its host
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [request]
              additionalProperties: false
              properties:
                request: {type: string, description: The denial's Postern-Request-Id}
                for: {$ref: "#/components/schemas/Duration", default: 1h}
                uses: {type: integer, minimum: 1}
                methods: {type: array, items: {type: string}, description: "In place of the request's own; * is all"}
                paths: {type: array, items: {type: string}, description: Patterns, in place of the request's own path}
      responses:
        "201": {$ref: "#/components/responses/Grant"}
        default: {$ref: "#/components/responses/Error"}
  /v1/grants/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    delete:
      summary: End a grant, and the open requests that used it
      responses:
        "200": {$ref: "#/components/responses/Grant"}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals:
    get:
      summary: List the requests that wait for an answer
      responses:
        "200":
          description: The oldest first
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Approval"}}}}
  /v1/approvals/{id}/approve:
    parameters: [{$ref: "#/components/parameters/Id"}]
    post:
      summary: Let that one request go
      responses:
        "200": {$ref: "#/components/responses/Approval"}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals/{id}/reject:
    parameters: [{$ref: "#/components/parameters/Id"}]
    post:
      summary: Refuse that request
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                reason: {type: string, maxLength: 500, description: What the agent is told}
      responses:
        "200": {$ref: "#/components/responses/Approval"}
        default: {$ref: "#/components/responses/Error"}
  /v1/records:
    get:
      summary: The latest audit records, and the start records of the requests that are open
      parameters: [{name: since, in: query, schema: {type: string, format: date-time}}]
      responses:
        "200":
          description: As in the log, but for the fields of the chain. Under load, older ones are missing
          content: {application/json: {schema: {type: array, items: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tokens:
    get:
      summary: The tokens of each client and model since the proxy started
      responses:
        "200":
          description: Up to 2,000 rows
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Spend"}}}}
  /v1/reserved-ports:
    post:
      summary: Put a port of this machine out of every rule's reach until the proxy stops, as the console does its own
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Port"}}}
      responses:
        "201":
          description: It is reserved
          content: {application/json: {schema: {$ref: "#/components/schemas/Port"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/openapi.yaml:
    get:
      summary: This description
      responses:
        "200": {description: In YAML}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string}}
  responses:
    Client:
      description: The client
      content: {application/json: {schema: {$ref: "#/components/schemas/Client"}}}
    Grant:
      description: The grant
      content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}
    Approval:
      description: The request that was answered
      content: {application/json: {schema: {$ref: "#/components/schemas/Approval"}}}
    Error:
      description: One line for a person. 404 is an unknown id, 409 a name in use, and 503 an audit log that cannot be written
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
  schemas:
    Duration: {type: string, pattern: "^[1-9][0-9]{0,7}[smhd]$"}
    Port:
      type: object
      required: [port]
      properties:
        port: {type: integer, minimum: 1, maximum: 65535}
    Client:
      type: object
      required: [id, name, policy, expires, by]
      properties:
        id: {type: string, description: The same as its name}
        name: {type: string}
        password: {type: string, description: Only in the answer that makes the client}
        policy: {type: string}
        expires: {type: string, format: date-time}
        by: {type: string}
    Grant:
      type: object
      required: [id, client, clientId, host, methods, paths, expires, by, request]
      properties:
        id: {type: string}
        client: {type: string}
        clientId: {type: string, description: Tells apart the clients of one name, such as two runs of exec}
        host: {type: string, description: With its port}
        methods: {type: array, items: {type: string}, description: Empty for all}
        paths: {type: array, items: {type: string}}
        expires: {type: string, format: date-time}
        uses: {type: integer, description: How many are left; absent for any number}
        by: {type: string}
        request: {type: string}
    Approval:
      type: object
      description: The sandbox chose the text from method to body. Escape it wherever it goes.
      required: [id, since, waiting, client, request, policy, rule, method, url, headers, refs, operations, body, bodyBytes, bodyCut]
      properties:
        id: {type: string}
        since: {type: string, format: date-time}
        waiting: {type: boolean, description: "If false, its client has left, and an answer is for its next try"}
        client: {type: string}
        command: {type: string, description: The program that exec runs}
        request: {type: string}
        policy: {type: string}
        rule: {type: string}
        credential: {type: string, description: The name of the one that would be attached}
        method: {type: string}
        url: {type: string}
        headers: {type: array, items: {type: string}}
        refs: {type: array, items: {type: string}}
        operations: {type: array, items: {type: string}}
        body: {type: string, description: "Its first 64 KiB, as UTF-8; empty for a push"}
        bodyBytes: {type: integer, description: "-1 for a push, whose pack is not read first"}
        bodyCut: {type: boolean}
    Spend:
      type: object
      required: [client, model, calls, tokensIn, tokensOut]
      properties:
        client: {type: string}
        model: {type: string}
        calls: {type: integer}
        tokensIn: {type: integer}
        tokensOut: {type: integer}
