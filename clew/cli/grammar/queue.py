"""The commands that spread runs over machines."""

from clew.cli.grammar.parts import RUN_ID, TOPOLOGIES, Commands, command, positive


def add(commands: Commands) -> None:
    submit = command(commands, "submit", "queueing", "queue runs for the workers, and print their ids", settings=False)
    tasks = submit.add_mutually_exclusive_group(required=True)
    tasks.add_argument("task", metavar="TASK", nargs="?", help="the task in words, or - to read it from standard input")
    tasks.add_argument("--file", metavar="FILE", help="one task a line, or JSON Lines; - is standard input")
    submit.add_argument("--id", help="an id for the run")
    submit.add_argument("--topology", choices=TOPOLOGIES, help="the routes through the graph")
    submit.add_argument(
        "--set", metavar="KEY=VALUE", action="append", help="a harmless setting, such as limits.steps=40"
    )
    submit.add_argument("--wait", action="store_true", help="wait for the results, and print them")

    wait = command(commands, "wait", "queueing", "wait for runs, and print their results", settings=False)
    wait.add_argument("ids", metavar="ID", nargs="+", help=RUN_ID)

    cancel = command(commands, "cancel", "queueing", "cancel submitted runs", settings=False, json=False)
    cancel.add_argument("ids", metavar="ID", nargs="+", help=RUN_ID)

    worker = command(commands, "worker", "working", "carry out queued runs until stopped", json=False)
    worker.add_argument("--concurrency", type=positive, default=4, metavar="N", help="runs at once; 4 unless given")
    worker.add_argument(
        "--suite", metavar="FILE", action="append", default=[], help="a suite for `clew eval --queue`; can be repeated"
    )
    worker.add_argument(
        "--grace", type=float, default=20, metavar="SECONDS", help="time for a step to end on SIGTERM; 20 unless given"
    )
    worker.add_argument(
        "--dead-after",
        type=float,
        default=30,
        metavar="SECONDS",
        help="silence after which another worker's runs are taken over; 30 unless given",
    )
    worker.add_argument(
        "--outage",
        type=float,
        default=900,
        metavar="SECONDS",
        help="how long a run whose model is down stays queued; 900 unless given",
    )
