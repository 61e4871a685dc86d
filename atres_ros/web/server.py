"""Viser's server, listening only where it was told to."""

import io
import ipaddress
import logging
import socket
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from urllib.parse import urlsplit

import viser

from atres_ros.errors import InputError, one_line
from atres_ros.web.markup import STYLE

log = logging.getLogger(__name__)
PANEL_WIDTH_PX = 420
LOCALHOST = ("localhost", "127.0.0.1", "::1")


class Server(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Viser would open a public tunnel for any client that asks, even with its button hidden."""

    def on_tab(self, build: Callable[[viser.ClientHandle], object]) -> None:
        """Call `build` for each new tab. Browsers let any site open a socket to localhost; those are closed."""

        @self.on_client_connect
        async def _(client: viser.ClientHandle) -> None:
            connection = self._websock_server._live_connections.get(client.client_id)
            if connection is None or connection.request is None:
                return
            origin, host = (connection.request.headers.get(name, "") for name in ("Origin", "Host"))
            if is_own_page(origin, host, self.get_host()):
                build(client)
            else:
                log.warning("refused a page from %r; open the viewer at %s", origin, self.url)
                connection.transport.close()

    @property
    def url(self) -> str:
        host = self.get_host()
        return f"http://{f'[{host}]' if ':' in host else host}:{self.get_port()}"


@contextmanager
def serving(host: str, port: int) -> Iterator[Server]:
    """Port 0 takes any free one."""
    if warning := exposure(check_address(host, port)):
        log.warning(warning)
    warnings.filterwarnings("ignore", "Queued a .* on a closed connection")  # a job may outlive its tab
    with redirect_stdout(io.StringIO()):  # viser prints banners
        server = Server(host, port, "atres", verbose=False)
    try:
        if port not in (0, server.get_port()):
            raise InputError(f"cannot listen on {host} port {port}: Address already in use")
        server.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
        server.gui.add_html(STYLE)
        server.gui.main_panel.dock_right()
        server.gui.main_panel.set_width(PANEL_WIDTH_PX)
        server.scene.configure_default_lights(cast_shadow=False)
        server.scene.configure_environment_map(None)  # slow to prepare where there is no GPU
        server.scene.add_light_ambient("/light", intensity=1.5)
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()


def check_address(host: str, port: int) -> list[str]:
    """The addresses that `host` stands for. Viser itself would move to another port, or hang on a bad host."""
    if not 0 <= port <= 65535:
        raise InputError(f"--port must be from 0 to 65535 (got {port})")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        for family, *_, address in found:
            socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {host} port {port}: {one_line(error).partition(' (while')[0]}") from error
    return [str(address[0]) for *_, address in found]


def is_own_page(origin: str, host: str, listening_on: str) -> bool:
    """By a socket's Origin and Host headers. On localhost the name counts too, as any site can point its own there."""
    page = urlsplit(origin)
    return page.netloc == host and (listening_on not in LOCALHOST or page.hostname in LOCALHOST)


def exposure(addresses: list[str]) -> str | None:
    """A warning, unless only this machine can reach them."""
    if public := [address for address in addresses if not ipaddress.ip_address(address).is_loopback]:
        return f"listening on {', '.join(public)} with no password: whoever reaches it sees the scenes, and can upload"
    return None
