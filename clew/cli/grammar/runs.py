"""The commands that start, resume and inspect runs."""

from clew.cli.grammar.parts import RUN_ID, TOPOLOGIES, Commands, command, positive

STATUSES = ("answered", "flagged", "stopped", "waiting", "failed", "queued", "running", "interrupted")


def add(commands: Commands) -> None:
    run = command(commands, "run", "running", "run a task")
    run.add_argument("task", metavar="TASK", help="the task in words, or - to read it from standard input")
    run.add_argument("--id", help="an id for the run")
    run.add_argument("--continue", dest="follows", metavar="ID", help="ask a follow-up to that run, with its evidence")

    resume = command(commands, "resume", "running", "go on with a run")
    resume.add_argument("id", metavar="ID", help=RUN_ID)
    verdict = resume.add_mutually_exclusive_group()
    verdict.add_argument("--approve", action="store_const", const=True, help="run the calls that wait")
    verdict.add_argument("--deny", action="store_const", const=False, dest="approve", help="do not run them")
    verdict.add_argument("--reply", metavar="TEXT", help="answer the question that a tool asked")
    resume.add_argument("--call", metavar="CALL", help="settle only this call, such as r3")
    resume.add_argument("--note", default="", help="what the model is told with the approval or the denial")
    resume.add_argument("--no-wait", action="store_true", help="hand a submitted run back to the workers, and return")

    fork = command(commands, "fork", "running", "go on from an earlier step, as a new run")
    fork.add_argument("parent", metavar="ID", help=RUN_ID)
    fork.add_argument(
        "--at", type=int, required=True, metavar="STEP", help="the last step to keep; 0 keeps only the task"
    )
    fork.add_argument("--id", help="an id for the new run")

    runs = command(commands, "runs", "listing", "list the runs, newest first", settings=False)
    runs.add_argument("--status", choices=STATUSES, action="append", help="only runs with this status; can be repeated")
    runs.add_argument("--topology", dest="with_topology", choices=TOPOLOGIES, help="only runs with this topology")
    runs.add_argument(
        "--model", dest="in_model", metavar="TEXT", default="", help="only if the model's name holds this"
    )
    runs.add_argument("--task", dest="in_task", metavar="TEXT", default="", help="only if the task holds this")
    runs.add_argument("--limit", type=positive, metavar="N", help="only the newest N")

    show = command(commands, "show", "showing", "show a run as a tree with timings", settings=False)
    show.add_argument("id", metavar="ID", help=RUN_ID)
    show.add_argument("--step", type=positive, metavar="N", help="print what the model was sent at that step")
    show.add_argument("--html", metavar="FILE", help="write the run as one self-contained page")

    delete = command(commands, "delete", "listing", "delete runs", settings=False, json=False)
    delete.add_argument("ids", metavar="ID", nargs="*", help="a run's whole id")
    delete.add_argument("--older-than", type=float, metavar="DAYS", help="every run that began longer ago than this")

    command(commands, "graph", "diagram", "print the routes in use, as Mermaid", json=False)
    command(commands, "doctor", "doctor", "say what is wrong with a set-up, and how to mend it", json=False)
