version: 1
registry: http://127.0.0.1:8080
trust: {verified: [io.github.acme]}
profiles: {staff: [mail]}
tenants:
  ci: {profile: staff, tokens: {main: "sha256:544df09c96087233579e0c79d4914e0760662ee2269c8d23f567de553b4aeb5d"}}
servers:
  notes:
    command: /srv/home/notes/server
    secrets:
      TOKEN: {from: keyring:brokered, hosts: [api.example.test]}
      KEY: {from: keyring:exposed, expose: true}
  mail: {command: /srv/home/notes/server}
  learner: {command: /srv/home/notes/server}
  tiered: {command: /srv/home/notes/server, trust: community, subprocess: true, network: {allow: [api.example.test]}}
  package: {command: npx, args: [-y, "@modelcontextprotocol/server-github"]}
  far: {url: "http://127.0.0.1:8080/mcp"}
  weather:
    registry: "io.github.acme/weather@1.0.0"
    command: npx
    args:
      - "-y"
      - "weather@1.0.0"
  imported:
    command: /srv/home/notes/server
    secrets:
      API_KEY:
        from: "keyring:imported/API_KEY"
        expose: true
