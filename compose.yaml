# Formation on one machine. docs/deployment.md says what to put in .env, and what to change for production.
name: formation

x-formation: &formation
  build: .
  env_file: .env
  # For a model that runs on this machine. Docker on Linux has no such name by itself.
  extra_hosts: ["host.docker.internal:host-gateway"]
  environment:
    DATABASE_URL: postgres://formation:${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}@postgres/formation
    TEMPORAL_ADDRESS: temporal:7233
    FORMATION_CONTAINER_HOST: host.docker.internal
    # Each open chat holds a subscription, and the defaults suit only a trial.
    MESH_GENERIC_MAX_STREAMS: ${MESH_GENERIC_MAX_STREAMS:-2000}
    MESH_GENERIC_MAX_STREAMS_PER_INSTALL: ${MESH_GENERIC_MAX_STREAMS_PER_INSTALL:-1000}

x-after-migrating: &after-migrating
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  migrate:
    <<: *formation
    command: [migrate]
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: [*formation, *after-migrating]
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 15s

  worker:
    <<: [*formation, *after-migrating]
    command: [worker]
    # Longer than FORMATION_WORKER_GRACE_SECONDS, so that answers in flight can finish.
    stop_grace_period: 11m

  postgres:
    image: postgres:17
    restart: unless-stopped
    # A logged statement or failing row could hold what a user wrote.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: formation
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=formation]
      interval: 2s
      retries: 30

  temporal:
    image: temporalio/temporal:1.7.0
    restart: unless-stopped
    # A new volume belongs to root.
    user: root
    command: >-
      server start-dev --headless --ip 0.0.0.0 --db-filename /data/temporal.sqlite3
      --sqlite-pragma journal_mode=wal --sqlite-pragma synchronous=normal
      --dynamic-config-value matching.useNewMatcher=true --dynamic-config-value matching.enableFairness=true
      --dynamic-config-value matching.numTaskqueueReadPartitions=1
      --dynamic-config-value matching.numTaskqueueWritePartitions=1
      --dynamic-config-value system.enableEagerWorkflowStart=true
      --dynamic-config-value system.enableActivityEagerExecution=true
    volumes: [temporal:/data]

volumes:
  postgres:
  temporal:
