"""Finding the cluster and signing in, as kubectl does. The kubernetes client reads the configuration."""

import logging
import os
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import yaml
from kubernetes.aio import client, config
from kubernetes.aio.client.rest import RESTClientObject

from countdownlatch.core.errors import LatchError

CREDENTIAL_REFRESH = 60.0
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class NoCluster(LatchError):
    """There is no usable kubeconfig, and this is not a pod."""


@dataclass(frozen=True)
class Connection:
    configuration: client.Configuration
    namespace: str

    @property
    def server(self) -> str:
        return str(self.configuration.host)

    def new_session(self, *middlewares: aiohttp.ClientMiddlewareType) -> aiohttp.ClientSession:
        """The client's generated methods build models that cost more than the request, so we send JSON."""
        configuration = self.configuration

        async def sign(
            request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            if token := await configuration.get_api_key_with_prefix("BearerToken"):
                request.headers["Authorization"] = token.strip()
            request.server_hostname = configuration.tls_server_name
            return await send(request)

        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=RESTClientObject(configuration).ssl_context),
            headers={"User-Agent": "countdownlatch"},
            proxy=configuration.proxy or self._proxy_from_environment(),
            middlewares=(*middlewares, sign),
        )

    def _proxy_from_environment(self) -> str | None:
        # aiohttp's trust_env would look this up again, on a thread, for every request.
        url = urlsplit(self.server)
        return None if proxy_bypass(url.netloc) else getproxies().get(url.scheme)


async def find_cluster(kubeconfig: str | None = None, context: str | None = None) -> Connection:
    configuration = client.Configuration()
    paths = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    found = [path for path in paths.split(os.pathsep) if path and Path(path).expanduser().exists()]
    try:
        if found:
            namespace = await _load_kubeconfig(configuration, os.pathsep.join(found), context)
        elif not kubeconfig and not context and "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config(configuration)
            namespace = _OWN_NAMESPACE.read_text().strip()
        else:
            raise NoCluster(f"there is no kubeconfig at {paths}: set KUBECONFIG to the cluster's")
    except (config.ConfigException, OSError) as error:
        raise NoCluster(f"cannot use {paths if found else 'the service account'}: {error}") from None
    except (yaml.YAMLError, TypeError, AttributeError, ValueError):
        # The parser's own message quotes the file, credentials and all.
        raise NoCluster(f"{paths} is not a valid kubeconfig") from None
    # Either would come back in the HTTP client's errors.
    if "@" in urlsplit(configuration.host).netloc:
        raise NoCluster(f"the server's URL in {paths} holds a login: move it to the kubeconfig's user")
    if not configuration.api_key.get("BearerToken", "").strip().isprintable():
        raise NoCluster(f"the token in {paths} has a line break or control character: write it on one line")
    return Connection(configuration, namespace)


def remove_credential_files() -> None:
    """The client copies a kubeconfig's keys to files until exit, which an exec or a signal skips."""
    config.kube_config._cleanup_temp_files()


async def _load_kubeconfig(configuration: client.Configuration, paths: str, context: str | None) -> str:
    def refuse(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            raise NoCluster(f"the credential plugin in {paths} failed: {record.getMessage()}")
        return True

    # The client only logs a plugin's failure, and would go on as an anonymous user.
    config.kube_config.logger.addFilter(refuse)
    try:
        loader = await config.load_kube_config(paths, context or None, configuration, persist_config=False)
    finally:
        config.kube_config.logger.removeFilter(refuse)
    loaded_at = time.monotonic()

    async def refresh(configuration: client.Configuration) -> None:
        nonlocal loaded_at
        if time.monotonic() - loaded_at > CREDENTIAL_REFRESH:
            loaded_at = time.monotonic()
            await loader.load_and_set(configuration)

    configuration.refresh_api_key_hook = refresh  # type: ignore[assignment]
    return str(loader.current_context["context"].get("namespace") or "default")
