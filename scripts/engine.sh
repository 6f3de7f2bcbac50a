# What with-milvus and with-opensearch share. Source it with the engine's name; it sets `scratch` and `port`.

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# Kills the server outright, as a crash would, and waits until it has let go of its files.
stop() {
    if [ -f "$scratch/pid" ]; then
        pid="$(cat "$scratch/pid")"
        rm "$scratch/pid"
        kill -9 "$pid" 2> /dev/null || true
        while is_running "$pid"; do sleep 0.1; done
    fi
}

is_running() {
    state="$(ps -o stat= -p "$1")" && [[ "$state" != Z* || "$state" == *l* ]]
}

launch() {
    sign="$1"
    shift
    : > "$scratch/log"
    (cd "$scratch" && { "$@" < /dev/null >> log 2>&1 & echo $! > pid; })
    for _ in $(seq 1500); do
        if grep -qF "$sign" "$scratch/log"; then return; fi
        is_running "$(cat "$scratch/pid")" || { rm "$scratch/pid"; break; }
        sleep 0.2
    done
    echo "The server did not start:" >&2
    tail -n 30 "$scratch/log" >&2
    return 1
}

# serve SIGN COMMAND...: starts the server, which logs SIGN once it is up, and writes a program that restarts it.
serve() {
    {
        echo "#!/usr/bin/env bash"
        declare -p scratch
        declare -f stop is_running launch
        echo "stop; launch $(printf '%q ' "$@")"
    } > "$scratch/restart"
    chmod +x "$scratch/restart"
    "$scratch/restart"
}

scratch="$(mktemp -d "/tmp/mishu-$1.XXXXXX")"
port="$(free_port)"
trap 'stop; rm -rf "$scratch"' EXIT
