#!/bin/sh
# Starts Agent Code on /workspace: with the given arguments, else on AGENT_TASK, else as a conversation.
set -eu

if [ "${AGENT_PREPARED:-}" != true ]; then
    export AGENT_PREPARED=true
    # Every project is mounted at /workspace, so each gets a folder of its own for sessions and undo.
    if [ -n "${WORKSPACE_DIR:-}" ]; then
        AGENT_CODE_HOME="$AGENT_CODE_HOME/$(printf %s "${WORKSPACE_DIR%/}" | sha256sum | cut -c 1-12)"
    fi
    mkdir -p "$AGENT_CODE_HOME"
    if [ "$(id -u)" = 0 ]; then
        # Under a rootless engine the owner shows as root, which is then the user's own account.
        user=$(stat -c %u /workspace) group=$(stat -c %g /workspace)
        [ "$(stat -c %u "$AGENT_CODE_HOME")" = "$user" ] || chown -hR "$user:$group" "$AGENT_CODE_HOME"
        export HOME=/home/agent USER=agent
        chown "$user:$group" "$HOME"
        exec setpriv --reuid "$user" --regid "$group" --clear-groups --inh-caps -all --bounding-set -all \
            sh "$0" "$@"
    fi
fi

if [ $# = 0 ] && [ -n "${AGENT_TASK:-}" ]; then
    set -- --yes -- "$AGENT_TASK"
    exec </dev/null
elif [ $# = 0 ] && [ -t 0 ]; then
    echo "'docker compose up' forwards no keys. To type here, run in another terminal: docker attach $(uname -n)"
fi

if [ "${AGENT_WATCH:-}" = true ]; then
    exec tini -s -- python /app/docker/watch.py -C /workspace "$@"
fi
exec tini -s -- python /app/main.py -C /workspace "$@"
