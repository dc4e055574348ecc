# Run by scripts/dist, which `make dist` calls. HOST_ONLY leaves out every other platform.
version: 2
project_name: bulkhead

builds:
  - &linux
    id: linux-amd64
    main: ./cmd/bulkhead
    env: [CGO_ENABLED=0]
    ldflags: ["-s -w -X github.com/bulkhead/bulkhead/internal/version.stamped=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64_v1]
    skip: '{{ and (isEnvSet "HOST_ONLY") (ne .Runtime.Goarch "amd64") }}'
  - <<: *linux
    id: linux-arm64
    targets: [linux_arm64_v8.0]
    skip: '{{ and (isEnvSet "HOST_ONLY") (ne .Runtime.Goarch "arm64") }}'
  # These carry the Linux guests, which run inside each container.
  - <<: *linux
    id: with-guests
    tags: [guests]
    targets: [darwin_amd64_v1, darwin_arm64_v8.0, windows_amd64_v1, windows_arm64_v8.0]
    skip: '{{ isEnvSet "HOST_ONLY" }}'

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - docs/**
      - {src: .cache/dist/completions/*, dst: completions}
      - {src: .cache/dist/bulkhead.schema.json, strip_parent: true, dst: .}

nfpms:
  - formats: [deb, rpm]
    description: Sandbox and security gateway for MCP servers
    maintainer: The Bulkhead authors
    license: Apache-2.0
    section: utils
    recommends: [ca-certificates]
    contents:
      - {src: deploy/package/apparmor-profile, dst: /usr/share/bulkhead/apparmor-profile, file_info: &readable {mode: 0644}}
      - {src: .cache/dist/bulkhead.schema.json, dst: /usr/share/bulkhead/bulkhead.schema.json, file_info: *readable}
      - {src: .cache/dist/completions/bulkhead.bash, dst: /usr/share/bash-completion/completions/bulkhead, file_info: *readable}
      - {src: .cache/dist/completions/bulkhead.fish, dst: /usr/share/fish/vendor_completions.d/bulkhead.fish, file_info: *readable}
      - {src: .cache/dist/completions/_bulkhead, dst: /usr/share/zsh/vendor-completions/_bulkhead, file_info: *readable, packager: deb}
      - {src: .cache/dist/completions/_bulkhead, dst: /usr/share/zsh/site-functions/_bulkhead, file_info: *readable, packager: rpm}
      - {src: LICENSE, dst: /usr/share/doc/bulkhead/copyright, file_info: *readable}
      - {src: README.md, dst: /usr/share/doc/bulkhead/README.md, file_info: *readable}
      - {src: docs/*, dst: /usr/share/doc/bulkhead/docs/, file_info: *readable}
      # So that rpm removes them.
      - {dst: /usr/share/bulkhead, type: dir}
      - {dst: /usr/share/doc/bulkhead, type: dir}
      - {dst: /usr/share/doc/bulkhead/docs, type: dir}
    scripts:
      postinstall: deploy/package/postinstall
      preremove: deploy/package/preremove

snapshot:
  version_template: "{{ .Env.VERSION }}"
checksum:
  name_template: checksums.txt
changelog:
  disable: true
release:
  disable: true
