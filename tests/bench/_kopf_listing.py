"""The least that a kopf operator can do at its start. It prints a line once it has seen every latch.

It is tuned as ours is. Its arguments are a namespace and the number of latches in it.
"""

import gc
import sys

import kopf
import uvloop

from countdownlatch.controller.kopf_settings import kopf_settings

namespace, expected, seen = sys.argv[1], int(sys.argv[2]), set()
kopf.on.login()(kopf.login_with_kubeconfig)


@kopf.on.event("countdownlatch.io", "v1alpha1", "countdownlatches")
async def note(name, **_):
    seen.add(name)
    if len(seen) == expected:
        print("listed", flush=True)


gc.freeze()
uvloop.run(kopf.operator(settings=kopf_settings(), standalone=True, namespaces=[namespace]))
