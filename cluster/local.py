#!/usr/bin/env python
"""Run a Ray cluster of several nodes on this machine, on loopback only, until Ctrl-C."""

import os
import shlex
import signal
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path

import click

from crmt.distributed.local import LocalCluster, NodeSpec, local_cluster
from crmt.errors import CrmtError

REPOSITORY = Path(__file__).resolve().parent.parent


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--nodes", type=click.IntRange(1), default=2, help="Nodes, the head included.")
@click.option("--cpus", type=click.IntRange(1), default=1, help="CPUs of each node.")
@click.option(
    "--memory", type=click.FloatRange(0.1), default=4.0, help="GiB that each node offers to tasks."
)
@click.option(
    "--gpus", type=click.IntRange(0), default=0, help="Logical GPUs of each node: none need exist."
)
def main(nodes: int, cpus: int, memory: float, gpus: int) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Jobs start with `#!/usr/bin/env python`, which has to mean this Python.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    node = NodeSpec(cpus=cpus, gpus=gpus, memory=int(memory * 2**30))
    click.echo(f"Starting {nodes} nodes...", err=True)
    try:
        # Ray resolves a job's paths where the cluster was started.
        with (
            suppress(KeyboardInterrupt),
            chdir(REPOSITORY),
            local_cluster([node] * nodes, dashboard=True) as cluster,
        ):
            announce(cluster)
            while True:
                time.sleep(3600)
    except CrmtError as error:
        raise click.ClickException(str(error)) from None


def announce(cluster: LocalCluster) -> None:
    # A file in a folder that only this user can read keeps the token off the screen.
    script = cluster.folder / "env"
    variables = cluster.environment | {"RAY_API_SERVER_ADDRESS": str(cluster.dashboard)}
    exports = (f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    script.write_text("".join(exports), encoding="utf-8")
    click.echo(f"address    {cluster.address}\ndashboard  {cluster.dashboard}")
    for node in cluster.nodes:
        click.echo(f"node       {node.id} (process {node.pid})")
    click.echo("Ctrl-C stops the cluster. To use it, run this in another shell:")
    click.echo(f"source {shlex.quote(str(script))}")


if __name__ == "__main__":
    main()
