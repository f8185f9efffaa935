"""`groundswell cluster`: Flink and Kafka on this machine."""

import argparse

from groundswell.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "cluster",
        help="start or stop Flink and Kafka on this machine",
        description="Runs pinned versions of Flink and Kafka on loopback. Needs a JDK 17 and Maven."
        " Logs and Kafka's data are kept in $GROUNDSWELL_CLUSTER, or else in the user's cache folder.",
    )
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    start = actions.add_parser("start", help="fetch what is missing, and start what is not running")
    for name, port in (("flink", 8081), ("kafka", 9092)):
        explanation = f"0 picks a free one (default: {port})"
        start.add_argument(f"--{name}-port", type=int, default=port, metavar="PORT", help=explanation)
    start.set_defaults(run=_start)
    actions.add_parser("status", help="say what is running").set_defaults(run=_status)
    actions.add_parser("stop", help="stop it all; Kafka's topics are kept").set_defaults(run=_stop)


def _start(arguments: argparse.Namespace) -> None:
    from groundswell.runners.flink.cluster import Cluster, cluster_folder

    Cluster.start(cluster_folder(), arguments.flink_port, arguments.kafka_port)
    _status(arguments)


def _status(_: argparse.Namespace) -> None:
    from groundswell.runners.flink.cluster import Cluster, cluster_folder

    if not (cluster := Cluster.find(cluster_folder())):
        print("No cluster is running.")
        return
    print(f"Flink  http://{cluster.address('flink')}\nKafka  kafka://{cluster.address('kafka')}")
    print(f"Logs   {cluster.folder}")
    if down := [name for name, server in cluster.servers.items() if not server.is_running]:
        print(f"Down   {', '.join(down)}: `groundswell cluster start` starts them again")


def _stop(_: argparse.Namespace) -> None:
    from groundswell.runners.flink.cluster import Cluster, cluster_folder

    if cluster := Cluster.find(cluster_folder()):
        cluster.stop()
    print("Stopped." if cluster else "No cluster is running.")
