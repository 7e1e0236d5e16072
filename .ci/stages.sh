# Named stages, each of which reports its time. Under `set -e`, one that fails ends the run.

declare -A stage_pids
stage_logs=$(mktemp --directory)

# stage NAME COMMAND...
stage() {
    local TIMEFORMAT="Stage $1 took %0R s."
    time "${@:2}"
}

# As `stage`, but in the background, and in a process group that can be stopped whole.
start_stage() {
    set -m
    stage "$@" </dev/null &>"$stage_logs/$1" &
    stage_pids[$1]=$!
    set +m
}

# Waits for a stage that was started, and gives its output and its status.
finish_stage() {
    local status=0
    wait "${stage_pids[$1]}" || status=$?
    unset "stage_pids[$1]"
    cat "$stage_logs/$1"
    return $status
}

stop_stages() {
    local name
    for name in "${!stage_pids[@]}"; do
        # A dpkg that is interrupted leaves the machine's packages broken.
        [[ $name == packages ]] || kill -- "-${stage_pids[$name]}" 2>/dev/null || true
        finish_stage "$name" || true
    done
    rm -r "$stage_logs"
}
