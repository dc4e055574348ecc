# Every key that this version enforces.
version: 1
servers:
  notes:
    command: node
    args: [server.js, 1.10, 0755, true, null, a/b, ~/notes, ./data]
    isolation: native
    filesystem:
      read:
        - ${project}
        - ~
      write: data
    env:
      VERSION: 1.10
      MODE: 0755
      DEBUG: no
      EMPTY: ""
      DAY: 2024-01-02
      CITY: Zürich
    pass_env: [LANG]
    inherit_defaults: false
    network:
      allow: ["GET https://api.example.com/**", localhost:5432]
      deny: [bad.example.com]
      private: [db.corp.example]
      ca: ca.pem
    secrets:
      TOKEN:
        from: keyring:github # a comment
        hosts: [api.example.com]
        header: X-Key
        format: Key {}
      SHORT:
        from: {command: [gh, auth, token]}
        ttl: 5m
        hosts: example.org
        query: key
      PGPASSWORD: {from: "file:db.pass", expose: true}
    limits: {memory: 256MB, cpu: 0.5, pids: 30, timeout: 30s, best_effort: true}
    subprocess: false
    unix_sockets: true
    install: {check_updates: false}
    idle_timeout: 1h
    tools: {pin: off}
  docs:
    url: https://mcp.example.com/mcp
    transport: sse
    headers: {X-Team: 42}
    secrets:
      DOCS: {}
    oauth: {client_id: app, client_secret: "env:APP", scopes: [read, write], callback_port: 8976}
  old:
    command: node
    disabled: true
profiles:
  work: [docs, old]
