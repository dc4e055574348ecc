# The profile of execute_code, for running code by hand or from a program of your own:
#   docker compose -f deploy/compose.yaml run --rm -T sandbox python3 - < script.py
services:
  sandbox:
    build: .
    image: bulkhead-code
    runtime: runsc
    user: "10001:10001"
    working_dir: /app/scratch
    environment:
      HOME: /tmp
      NODE_OPTIONS: --disallow-code-generation-from-strings
    network_mode: none
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    tmpfs:
      - /tmp:noexec,nosuid,nodev,mode=1777,size=64m
      - /app/scratch:noexec,nosuid,nodev,mode=1777,size=32m
    shm_size: 16m
    mem_limit: 256m
    memswap_limit: 256m
    cpus: 0.5
    # This counts gVisor's own threads on the host. Inside, nproc counts the code's.
    pids_limit: 512
    ulimits:
      nproc: 30
