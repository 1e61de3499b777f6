"""Real servers on loopback addresses that this process holds for as long as it uses them."""

import errno
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

STARTUP_SECONDS = 20


class UnavailableError(Exception):
    """This machine lacks a program or a kind of address."""


class Address(NamedTuple):
    """A host and a port, or the path of a Unix socket and None."""

    host: str
    port: int | None = None

    @property
    def name(self):
        """As pymemcache, libmemcached and twemproxy spell it, with no brackets for IPv6."""
        return self.host if self.port is None else f"{self.host}:{self.port}"

    @property
    def spec(self):
        """As nginx and Django take it."""
        if self.port is None:
            return f"unix:{self.host}"
        return f"[{self.host}]:{self.port}" if ":" in self.host else self.name

    def open_socket(self):
        if self.port is None:
            return socket.socket(socket.AF_UNIX)
        return socket.socket(socket.AF_INET6 if ":" in self.host else socket.AF_INET)

    def is_listening(self):
        with self.open_socket() as probe:
            return probe.connect_ex(self.host if self.port is None else self) == 0


class Server:
    """A process that can be killed, and started again on the same address."""

    def __init__(self, command, address, log):
        self.address = address
        self._command = command
        self._log = log
        self._process = None

    def start(self):
        with self._log.open("w") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        deadline = time.monotonic() + STARTUP_SECONDS
        while not self.address.is_listening():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self._command} did not start:\n{self._log.read_text()}")
            time.sleep(0.002)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()


def find_program(name, package):
    # Debian puts daemons in /usr/sbin, which is not on an ordinary user's PATH.
    program = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not program:
        raise UnavailableError(f"{name} is not installed (Debian's package is {package})")
    return program


class Loopback(ExitStack):
    """Draws addresses from `random` and starts servers on them. Leaving it frees them all."""

    def __init__(self, random):
        super().__init__()
        if sys.platform != "linux":
            raise UnavailableError("the servers need Linux, where all of 127/8 is loopback")
        self._random = random
        # Not pytest's tmp_path, which can be too long for the path of a socket.
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="mobius-")))
        self._paths = 0

    def _new_path(self, suffix):
        self._paths += 1
        return self._folder / f"{self._paths}{suffix}"

    def unix_address(self):
        return Address(str(self._new_path(".sock")))

    def tcp_address(self, host=None, port=None):
        """Hold an address on which nothing listens, so that only our own server can answer there.

        The port stays bound while its server is dead, too.
        """
        for _ in range(20):
            drawn_host = "127." + ".".join(str(self._random.randint(2, 254)) for _ in range(3))
            address = Address(host or drawn_host, port or self._random.randint(20_000, 32_000))
            try:
                # Two runs of these tests must not share an address, so each locks it by binding a
                # name in Linux's abstract namespace. The port itself cannot be the lock: it needs
                # SO_REUSEADDR, for our server and for connections left over from the last run.
                self.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0mobius {address.name}")
                holder = self.enter_context(address.open_socket())
                holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                holder.bind(address)
            except OSError as error:
                failure = error
                if error.errno != errno.EADDRINUSE:
                    break
            else:
                return address
        raise UnavailableError(f"cannot hold {address.spec}: {failure.strerror}")

    def _start(self, address, *command):
        server = Server([str(part) for part in command], address, self._new_path(".log"))
        self.callback(server.kill)
        server.start()
        return server

    def memcached(self, address=None):
        program = find_program("memcached", "memcached")
        host, port = address = address or self.tcp_address()
        listen = ["-s", host] if port is None else ["-l", address.spec]
        user = ["-u", "root"] if os.geteuid() == 0 else []
        return self._start(address, program, *listen, *user, "-U", 0, "-t", 1, "-c", 256)

    def redis(self, address=None, *more_options):
        program = find_program("redis-server", "redis-server")
        host, port = address = address or self.tcp_address()
        options = ["--bind", host, "--port", port, "--save", "", "--dir", self._folder]
        return self._start(address, program, *options, *more_options)

    def redis_sentinel(self, primaries):
        """Start a Sentinel that watches these addresses by name, and decides by itself."""
        program = find_program("redis-server", "redis-server")
        host, port = address = self.tcp_address()
        lines = [f"bind {host}", f"port {port}", f"dir {self._folder}"]
        for name, primary in primaries.items():
            lines.append(f"sentinel monitor {name} {primary.host} {primary.port} 1")
        config = self._new_path(".conf")
        config.write_text("\n".join([*lines, f"sentinel announce-ip {host}", ""]))
        return self._start(address, program, config, "--sentinel")

    def redis_cluster_node(self):
        """Start a node that has no slots and knows no other. Return its address and its bus's."""
        address = self.tcp_address()
        bus = self.tcp_address(address.host)
        self.redis(
            address,
            *["--cluster-enabled", "yes", "--cluster-port", bus.port],
            *["--cluster-config-file", self._new_path(".conf")],
            # Otherwise its peers would look for it at 127.0.0.1, which we do not hold.
            *["--cluster-announce-ip", address.host, "--bind-source-addr", address.host],
        )
        return address, bus

    def nutcracker(self, servers, **settings):
        """Start twemproxy with one pool of these server lines, by default a ketama pool."""
        program = find_program("nutcracker", "nutcracker")
        address, stats = self.tcp_address(), self.tcp_address()
        settings = {"listen": address.name, "distribution": "ketama", **settings}
        lines = [f'  {name}: "{value}"' for name, value in settings.items()]
        lines += ["  servers:", *(f'    - "{server}"' for server in servers)]
        config = self._new_path(".yml")
        config.write_text("\n".join(["pool:", *lines, ""]), encoding="utf-8")
        options = ["-c", config, "-a", stats.host, "-s", stats.port]
        files = ["-o", "/dev/stderr", "-p", self._new_path(".pid")]
        return self._start(address, program, *options, *files)

    def nginx(self, address, http):
        """Start nginx with this `http` block, which must listen on `address` last."""
        program = find_program("nginx", "nginx-light")
        modules = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        folders = "".join(f"{module}_temp_path {module};" for module in modules)
        config = self._new_path(".conf")
        config.write_text(
            f"daemon off; master_process off; pid {self._new_path('.pid')}; events {{}}\n"
            f"http {{ access_log off; {folders}\n{http} }}"
        )
        return self._start(address, program, "-p", self._folder, "-e", "stderr", "-c", config)
