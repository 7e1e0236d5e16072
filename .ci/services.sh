# The real parts that the tests use. Each function sets its TEST_ variable, and all is removed at exit.

scratch=$(mktemp --directory)
chmod 755 "$scratch"

as_postgres() {
    local programs
    programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort --version-sort | tail -1)
    (cd / && runuser --user postgres -- "$programs/$1" "${@:2}")
}

free_port() { .venv/bin/python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

stop_services() {
    kill $(jobs -p) 2>/dev/null || true
    wait || true
    as_postgres pg_ctl stop --pgdata "$scratch/postgres" --mode immediate >/dev/null 2>&1 || true
    rm -rf --one-file-system "$scratch"
}
trap stop_services EXIT

# No test crashes the database itself, so it need not wait for the disk.
start_postgres() {
    local port
    port=$(free_port)
    install --directory --owner postgres "$scratch/postgres"
    as_postgres initdb --pgdata "$scratch/postgres" --auth trust --encoding UTF8 --locale C.UTF-8 --no-sync >/dev/null
    as_postgres pg_ctl start --pgdata "$scratch/postgres" --log "$scratch/postgres/log" --wait \
        --options "-h 127.0.0.1 -p $port -k $scratch/postgres -c fsync=off" >/dev/null
    export TEST_POSTGRES_URL=postgresql://postgres@127.0.0.1:$port/postgres
}

start_dask() {
    local port flags=(--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0)
    port=$(free_port)
    export TEST_DASK_SCHEDULER=tcp://127.0.0.1:$port
    DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING=False \
        .venv/bin/dask scheduler --port "$port" "${flags[@]}" &>"$scratch/scheduler.log" &
    for worker in 1 2; do
        .venv/bin/dask worker "$TEST_DASK_SCHEDULER" --nthreads 1 --local-directory "$scratch" "${flags[@]}" \
            &>"$scratch/worker-$worker.log" &
    done
}

# Images are kept in the scratch folder. Overlays save copying every layer, but not every machine can mount them.
configure_buildah() {
    local driver
    export BUILDAH_ISOLATION=chroot CONTAINERS_STORAGE_CONF=$scratch/storage.conf
    export TEST_BASE_IMAGE=localhost/fitserve-base
    for driver in overlay vfs; do
        printf '[storage]\ndriver = "%s"\ngraphroot = "%s"\nrunroot = "%s"\n[storage.options]\nskip_mount_home = "true"\n' \
            "$driver" "$scratch/images-$driver" "$scratch/containers-$driver" >"$CONTAINERS_STORAGE_CONF"
        buildah images &>/dev/null && break
    done
}

# A base image that needs no registry. It trusts the certificates that this machine does.
make_base_image() {
    local container bundle=/etc/ssl/certs/ca-certificates.crt
    mmdebstrap --quiet --variant=minbase --include=ca-certificates,python3,python3-venv \
        bookworm "$scratch/base" http://deb.debian.org/debian
    cp "$bundle" "$scratch/base$bundle"
    container=$(buildah from scratch)
    buildah add --quiet "$container" "$scratch/base" /
    buildah config --env "PIP_CERT=$bundle" --env PATH=/usr/sbin:/usr/bin:/sbin:/bin "$container"
    buildah commit --quiet --rm "$container" "$TEST_BASE_IMAGE" >/dev/null
}
