# Two replicas, a worker, PostgreSQL and Dask on one machine. docs/containers.md has the commands.
name: fitserve

x-container: &container
  image: fitserve
  pull_policy: never
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]

x-member: &member
  <<: *container
  volumes: ["home:/data"]
  stop_grace_period: 25s
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    FITSERVE_ADMIN_KEYS: ${FITSERVE_ADMIN_KEYS:?Set FITSERVE_ADMIN_KEYS to a long random text}
    FITSERVE_DATABASE_URL: postgresql://fitserve@postgres/fitserve
    FITSERVE_DASK_SCHEDULER: tcp://dask-scheduler:8786
    FITSERVE_LOG_FORMAT: json
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a long random text}

services:
  api:
    <<: *member
    command: [serve, --train-workers, "0"]
    networks: [default, catalog]
    # Downloads wait in /tmp, and a tmpfs would count them against the memory limit.
    tmpfs: []
    volumes: ["home:/data", /tmp]
    ports: ["8000-8001:8000"]
    deploy:
      replicas: 2
      resources:
        limits:
          memory: 4g

  worker:
    <<: *member
    command: [worker, --train-workers, "1"]
    networks: [catalog, dask]
    healthcheck:
      disable: true
    deploy:
      resources:
        limits:
          memory: 4g

  postgres:
    image: postgres:17
    restart: unless-stopped
    networks: [catalog]
    volumes: ["catalog:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: fitserve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, fitserve]
      interval: 3s
      retries: 20

  dask-scheduler:
    <<: *container
    entrypoint: [dask]
    command: [scheduler, --no-dashboard]
    networks: [dask]
    init: true
    environment:
      # An idle worker would otherwise take a task, and copy its blocks.
      DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING: "False"
    healthcheck:
      disable: true

  dask-worker:
    <<: *container
    entrypoint: [dask]
    command:
      - worker
      - tcp://dask-scheduler:8786
      - --nthreads=2
      # Below the container's limit. By default it would be that limit, times the threads' share of the host's cores.
      - --memory-limit=3.5GiB
      - --local-directory=/var/tmp
      - --no-dashboard
    networks: [dask]
    init: true
    volumes: ["home:/data:ro", /var/tmp]
    healthcheck:
      disable: true
    deploy:
      replicas: 2
      resources:
        limits:
          memory: 4g

networks:
  catalog:
    internal: true
  # Whoever can reach Dask can run code on it.
  dask:
    internal: true

volumes:
  home:
  catalog:
