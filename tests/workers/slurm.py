"""A real SLURM with one node, on loopback."""

import getpass
import os
import secrets
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.conftest import require_program
from tests.workers.waiting import wait_until

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=5
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000
PartitionName=main Nodes=ALL Default=YES State=UP
"""
DASK_ON_LOOPBACK = {
    "DASK_JOBQUEUE__SLURM__INTERFACE": "lo",
    "DASK_JOBQUEUE__SLURM__SCHEDULER_OPTIONS": "{'dashboard_address': '127.0.0.1:0'}",
}


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


@contextmanager
def loopback_slurm():
    """Yields the environment in which SLURM's commands reach it."""
    with ExitStack() as stack:
        # Not under pytest's folder: a socket's path must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = os.environ | DASK_ON_LOOPBACK | {"SLURM_CONF": str(folder / "slurm.conf")}
        host, user = socket.gethostname().split(".")[0], getpass.getuser()
        settings = CONFIGURATION.format(host=host, user=user, folder=folder, ports=free_ports(2))
        (folder / "slurm.conf").write_text(settings)
        (folder / "key").write_bytes(secrets.token_bytes(128))
        (folder / "key").chmod(0o600)

        def start(name, *arguments):
            daemon = subprocess.Popen([require_program(name), *arguments], env=environment)
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        def slurm(*command):
            return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

        files = (f"--{kind}-file={folder}/{kind}" for kind in ("key", "pid", "seed"))
        start("munged", "--foreground", "--force", f"--socket={folder}/munge", *files)
        wait_until((folder / "munge").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_until(lambda: slurm("sinfo", "--noheader", "--format=%T") == "idle\n")
        try:
            yield environment
        finally:
            slurm("scancel", f"--user={user}")
            wait_until(lambda: not slurm("squeue", "--noheader"))
