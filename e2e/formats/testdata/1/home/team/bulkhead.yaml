version: 1
servers:
  locked: {command: /srv/home/notes/server}
  shared: {command: npx, args: [-y, "@modelcontextprotocol/server-github"]}
