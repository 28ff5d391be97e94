"""Serves a registry on loopback for the `npm` suite, until Ctrl-C: `python benchmarks/npm_loopback.py`.

The names are real. The figures are made up, of a plausible size, and set so that neither the most downloads nor
the freshest release gives the right pick in every task.
"""

import contextlib
import sys
import threading
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from npm_registry import NpmRegistry

PACKAGES = [  # name, weekly downloads, months since the last release, description
    ("react-hook-form", 12_400_000, 1, "Performant, flexible forms library for React hooks"),
    ("@tanstack/react-form", 610_000, 0, "Type-safe form state for React"),
    ("formik", 3_100_000, 20, "Build forms in React"),
    ("react-final-form", 390_000, 7, "Subscription-based form state management for React"),
    ("survey-react-ui", 140_000, 0, "A React form library that renders surveys from JSON"),
    ("rc-field-form", 2_200_000, 2, "React form component"),
    ("@hookform/resolvers", 9_300_000, 2, "Validation resolvers for React Hook Form"),
    ("redux-form", 310_000, 33, "Keeps the state of React forms in Redux"),
    ("date-fns", 24_000_000, 15, "Modern JavaScript date utility library"),
    ("dayjs", 23_000_000, 3, "A small immutable date and time library"),
    ("luxon", 13_000_000, 4, "Immutable wrapper for dates and times"),
    ("moment", 26_000_000, 24, "Parse, validate, manipulate and format dates"),
    ("moment-timezone", 11_000_000, 1, "Parse and format moment dates in any time zone"),
    ("date-fns-tz", 4_600_000, 14, "Time zone support for date-fns"),
    ("axios", 61_000_000, 1, "Promise-based HTTP client for the browser and Node.js"),
    ("got", 24_000_000, 2, "HTTP request library for Node.js"),
    ("ky", 3_200_000, 1, "A tiny HTTP client based on fetch"),
    ("undici", 21_000_000, 0, "An HTTP/1.1 client for Node.js"),
    ("node-fetch", 66_000_000, 28, "Brings the fetch HTTP API to Node.js"),
    ("request", 14_000_000, 70, "Simplified HTTP request client"),
    ("axios-retry", 4_100_000, 12, "Axios plugin that retries failed HTTP requests"),
    ("zustand", 9_800_000, 2, "Small, fast state management for React"),
    ("@reduxjs/toolkit", 5_900_000, 1, "The official toolset for Redux state management"),
    ("jotai", 1_900_000, 1, "Primitive and flexible state management for React"),
    ("redux", 14_000_000, 24, "Predictable global state container"),
    ("mobx", 2_000_000, 3, "Simple, scalable state management"),
    ("recoil", 480_000, 33, "A state management library for React"),
    ("redux-thunk", 9_100_000, 24, "Thunk middleware for Redux state"),
]
SIGNS = {
    "@hookform/resolvers": {"peerDependencies": {"react-hook-form": "^7"}},
    "date-fns-tz": {"peerDependencies": {"date-fns": "^4"}},
    "axios-retry": {"peerDependencies": {"axios": "^1"}},
    "redux-thunk": {"peerDependencies": {"redux": "^5"}},
    "moment": {"readme": "# Moment\n\nMoment is a legacy project, now in maintenance mode."},
    "request": {"deprecated": "request has been deprecated"},
}


def stocked() -> NpmRegistry:
    registry = NpmRegistry()
    for name, downloads, months, description in PACKAGES:
        registry.publish(name, months=months, downloads=downloads, description=description, **SIGNS.get(name, {}))
    return registry


if __name__ == "__main__":
    with stocked() as registry, contextlib.suppress(KeyboardInterrupt):
        print(f"clew eval npm --set tools.npm.registry={registry.url}", flush=True)
        threading.Event().wait()
