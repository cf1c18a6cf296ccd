"""`runner serve`."""

import signal
import threading

import click

from udf_registry.cli.common import say
from udf_registry.config import Config
from udf_registry.server.following import Follower
from udf_registry.server.thrift import serving


def run_server(config: Config, host: str, port: int) -> None:
    stop = threading.Event()
    with serving(config, host, port) as server:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stop.set())
        follower = Follower(server)
        follower.catch_up()
        server.open()
        say(f"Serving. {server.access.hint} Ctrl-C stops it.")
        click.echo(server.url)
        follower.follow(stop)
    say("Stopped.")
