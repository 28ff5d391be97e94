"""The time and memory of a group-by over a CSV file of a million rows, with plain amounts and with written ones."""

import random
import resource
import tempfile
import time
from pathlib import Path

from clew.evidence.index import Evidence
from clew.threads import wait_for
from clew.tools.scope import ToolScope
from clew.tools.sql.query import run_query

ROWS = 1_000_000
QUERY = "select region, count(*), sum(amount) from 'sales.csv' group by region"

for form in ("{:.2f}", '"${:,.2f}"'):
    with tempfile.TemporaryDirectory() as folder, Path(folder, "sales.csv").open("w") as file:
        draw = random.Random(1)
        print("order,day,region,customer,amount", file=file)
        for number in range(ROWS):
            day, amount = f"2026-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}", draw.randint(1, 200_000) / 100
            print(
                number,
                day,
                f"region {draw.randint(1, 9)}",
                f"c{draw.randint(1, 50_000)}",
                form.format(amount),
                sep=",",
                file=file,
            )
        file.flush()
        began = time.monotonic()
        wait_for(run_query(QUERY, ToolScope(Evidence(), folder=Path(folder))))
        seconds, peak = time.monotonic() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"Amounts as {form.format(1234.5)}: {seconds:.1f} s, and a peak of {peak:.0f} MB")
