"""A sandbox that stays up, for trying things by hand."""

import shlex
import signal
from contextlib import suppress

from countdownlatch.sandbox.data import STARTUP_EXAMPLE, data_file
from countdownlatch.sandbox.terminal import Terminal, announced_sandbox

_THINGS_TO_TRY = """\
kubectl get latches,pods
kubectl latch why deploy/api
kubectl explain latch.spec

# Play the kubelet: the database is ready, and then the migration has finished.
kubectl patch pod postgres-0 --subresource=status \\
  -p '{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}'
kubectl wait latch database --for=condition=Released
kubectl patch $(kubectl get pods -l app=migrate -o name) --subresource=status \\
  -p '{"status":{"phase":"Succeeded"}}'

# Count down, see what is still missing, and release without it.
kubectl annotate latch backend arrived.countdownlatch.io/cache-warm=true
kubectl describe latch backend
kubectl annotate latch backend countdownlatch.io/force-release=true

# With no kubelet to confirm it, deleting a scheduled pod needs --force.
kubectl delete pods -l app=api --force
"""


def run_sandbox() -> None:
    """Returns on Ctrl-C or SIGTERM."""
    terminal = Terminal()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), announced_sandbox(terminal) as sandbox:
        terminal.say("It is up. In another terminal:")
        terminal.block(sandbox.exports())
        terminal.say("Pods are scheduled for real, but this node runs no containers. Some things to try:")
        terminal.block(f"kubectl apply -f {shlex.quote(str(data_file(STARTUP_EXAMPLE)))}\n{_THINGS_TO_TRY}")
        terminal.say("The operator's log:")
        terminal.block(f"tail -f {shlex.quote(str(sandbox.operator.log))}")
        terminal.say("Ctrl-C stops it all, and leaves nothing behind.")
        signal.pause()
