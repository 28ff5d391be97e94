"""How long checking a draft, and reading a reply, take as their input grows: `python benchmarks/checks.py`."""

import functools
import json
import random
import time
from collections.abc import Callable
from typing import Any

from clew.calling.replies.reader import read
from clew.checks.check import review
from clew.evidence.index import Evidence
from clew.ledger import entries
from clew.ledger.ledger import Ledger
from clew.ledger.parts import Call
from clew.tools.builtin import BUILT_IN

# Each of these once made some pattern, or some scan, start over at every repeat.
AWKWARD = [
    "{",
    '{"a',
    "<",
    "<|",
    "a(",
    "(",
    "[",
    " ",
    "\n",
    "1",
    "1,",
    "1 + ",
    "a/",
    "a.",
    "-",
    '"',
    "|",
    "*",
    "I will ",
    "`",
    "\\",
    "{{",
    "a",
    "\n- a",
    "most ",
]


def rows(megabytes: float) -> tuple[Any, str]:
    chance = random.Random(1)
    made = [
        {
            "order": f"O-{n}",
            "amount": chance.randrange(100_000) / 100,
            "status": chance.choice(["open", "paid"]),
            "memo": f"entry {n} of the year",
        }
        for n in range(int(megabytes * 10**6 / 88))
    ]
    total, one = sum(round(row["amount"] * 100) for row in made) / 100, made[len(made) // 2]
    return (
        made,
        f"The {len(made):,} orders total ${total:,.2f}. {one['order']} is for ${one['amount']}. There were 17 refunds.",
    )


def prose(megabytes: float) -> tuple[Any, str]:
    sentences = (
        f"Clause {n} allows {n * 7 % 500} days for the return of goods. " for n in range(int(megabytes * 10**6 / 54))
    )
    return "".join(
        sentences
    ), 'Clause 40 allows 280 days: "280 days for the return of goods". It took effect on 3 May 2024.'


def evidence_of(value: Any) -> Evidence:
    ledger = Ledger("benchmark")
    turn = entries.Turn(calls=[Call(id="r1", tool="export", arguments={})])
    ledger.append("", turn, entries.Started(call="r1"), entries.Outcome(call="r1", status="ok", value=value))
    evidence = Evidence("Report.")
    evidence.update(ledger.main.calls)
    return evidence


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def read_reply(text: str) -> None:
    read(entries.Reply(purpose="propose", model="m", text=text), BUILT_IN, 1, asked_again=False, quotes=lambda _: False)


def main() -> None:
    for make in (rows, prose):
        for megabytes in (1, 5, 10):
            value, draft = make(megabytes)
            size = len(json.dumps(value)) / 1e6
            taken = seconds(review, draft, [], evidence_of(value), {})
            print(f"check, {make.__name__}, {size:4.1f} MB: {taken:.2f} s")
    small = evidence_of(rows(0.001)[0])
    check_draft = functools.partial(review, computed=[], evidence=small, tools={})
    for name, work in (("read a reply", read_reply), ("check a draft", check_draft)):
        for length in (10_000, 40_000):
            taken, unit = max((seconds(work, "x " + unit * (length // len(unit)) + "x"), unit) for unit in AWKWARD)
            print(f"{name} of {length:,} awkward characters: {taken:.2f} s at worst, for {unit!r}")


if __name__ == "__main__":
    main()
