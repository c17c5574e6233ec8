"""Everything together: a control plane with the CRD, three Redis servers and the operator."""

import shlex
import sysconfig
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from countdownlatch.sandbox.control_plane import ControlPlane
from countdownlatch.sandbox.data import CRD, data_file
from countdownlatch.sandbox.lifeline import scratch_directory
from countdownlatch.sandbox.operator_process import Operator
from countdownlatch.sandbox.programs import program, require_supported_platform
from countdownlatch.sandbox.redis_server import RedisServer

_REDIS_NODES = 3
_OWN_COMMANDS = ("countdownlatch", "kubectl-latch", "kubectl_complete-latch")


class Sandbox:
    """Entering starts it all in a temporary directory, and leaving removes it all.

    With `operator=False`, the `operator` attribute is set up but not started.
    """

    directory: Path
    control_plane: ControlPlane
    redis: list[RedisServer]
    operator: Operator

    def __init__(self, *, operator: bool = True) -> None:
        self._starts_operator = operator

    def __enter__(self) -> Self:
        require_supported_platform()
        with ExitStack() as stack:
            self.directory = stack.enter_context(scratch_directory())
            self.control_plane = stack.enter_context(ControlPlane(self.directory / "kubernetes"))
            self.control_plane.install_crd(data_file(CRD))
            self.redis = [stack.enter_context(RedisServer(self.directory)) for _ in range(_REDIS_NODES)]
            self._link_commands()
            self.operator = Operator(self.directory, self.control_plane.kubeconfig, self.redis_urls)
            stack.callback(self.operator.stop)
            if self._starts_operator:
                self.operator.start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._cleanup.close()

    @property
    def redis_urls(self) -> list[str]:
        return [server.url for server in self.redis]

    def exports(self) -> str:
        """Shell lines that point kubectl, redis-cli and countdownlatch at this sandbox."""
        variables = self.control_plane.kubectl_env | {"COUNTDOWNLATCH_REDIS": ",".join(self.redis_urls)}
        lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
        return "\n".join([*lines, f'export PATH={shlex.quote(str(self.directory / "bin"))}:"$PATH"'])

    def _link_commands(self) -> None:
        # Only these go on the user's PATH: the package folders would also shadow their openssl.
        commands = self.directory / "bin"
        commands.mkdir()
        own = [Path(sysconfig.get_path("scripts"), name) for name in _OWN_COMMANDS]
        for target in (program("kubectl"), program("redis-cli"), *own):
            (commands / target.name).symlink_to(target)
