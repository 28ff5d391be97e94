"""The client of the npm registry and the downloads service, with its disk cache."""

import contextlib
import hashlib
import json
import time
from collections.abc import Awaitable, Callable, Container
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import urlencode

import httpx
from filelock import AsyncFileLock
from platformdirs import user_cache_path
from tenacity import RetryCallState, retry, retry_if_exception, stop_after_attempt

from clew.errors import ToolError
from clew.threads import in_thread
from clew.tools.npm import documents
from clew.tools.npm.documents import Hit, Package
from clew.tools.npm.npmrc import Service, Services
from clew.version import __version__

MAX_BYTES = 50_000_000
QUERY_LENGTHS = range(2, 65)

_FETCHED = 25
_KEPT_SECONDS = 30 * 24 * 3600
_TEMPORARY = (429, 502, 503, 504)
_TRIES, _FIRST_WAIT, _LONGEST_WAIT = 4, 0.5, 30
_TRY_ANOTHER = "Try another package."
_NO_SEARCH = (400, 403, 404, 405, 410, 501)

Document = dict[str, Any]
T = TypeVar("T")


class _Refused(ToolError):
    """An HTTP error. Its body is never quoted, since that is often a page of HTML and may repeat the token."""

    def __init__(self, response: httpx.Response) -> None:
        self.status = response.status_code
        self.retry_after = documents.count(response.headers.get("Retry-After")) or 0
        is_login = self.status in (401, 403)
        hint = "Tell the user to check their npm token, or tools.npm.token." if is_login else _TRY_ANOTHER
        super().__init__(f"The registry answered {self.status} {httpx.codes.get_reason_phrase(self.status)}", hint)


class _TooLarge(ToolError):
    """A reply of more than MAX_BYTES."""


class _NotJson(ToolError):
    """A reply that is no JSON object."""


def _is_temporary(error: BaseException) -> bool:
    return isinstance(error, httpx.TransportError) or (isinstance(error, _Refused) and error.status in _TEMPORARY)


def _pause(state: RetryCallState) -> float:
    """Wait as Retry-After asks, but never less than the backoff: npm has been seen to send `Retry-After: 0`."""
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", 0)
    return float(min(max(asked, _FIRST_WAIT * 2 ** (state.attempt_number - 1)), _LONGEST_WAIT))


class Registry:
    """A client of the npm registry that caches replies and retries temporary failures."""

    def __init__(self, services: Services, cache_hours: float) -> None:
        self._services, self._cache = services, _Cache(cache_hours)
        self.http = httpx.AsyncClient(
            # Not the abbreviated document, which has no dates, licence or repository.
            headers={"Accept": "application/json", "User-Agent": f"clew/{__version__}"},
            timeout=httpx.Timeout(30, pool=None),
            limits=httpx.Limits(max_connections=6),
            follow_redirects=True,
        )

    async def package(self, name: str) -> Package | None:
        """Return the facts about a package, or None if there is no such package."""
        service, path = self._services.registry_for(name), name.replace("/", "%2f")

        async def fetch() -> Package | None:
            try:
                return await self._read(service, path, documents.package)
            except _TooLarge:  # a package with thousands of versions. The latest alone tells all but its date.
                return documents.release(await self._get(service, f"{path}/latest"))

        return await self._cache.get(_key(service, "package", name), fetch)

    async def search(self, query: str) -> list[Hit] | None:
        """Return the hits for a query, or None if the registry cannot search."""
        service, parameters = self._services.registry_for(query), urlencode({"text": query, "size": _FETCHED})

        async def fetch() -> list[Hit] | None:
            try:
                hits = await self._read(service, f"-/v1/search?{parameters}", documents.hits, _NO_SEARCH)
            except _NotJson:
                return None
            for hit in hits or ():
                if hit["weekly_downloads"] is not None:
                    self._cache.put(self._downloads_key(service, hit["name"]), hit["weekly_downloads"])
            return hits

        return await self._cache.get(_key(service, "search", query), fetch)

    async def weekly_downloads(self, name: str) -> int | None:
        """Return last week's downloads, or None. It never fails, since a package is worth reporting without them."""

        async def fetch() -> int | None:
            if service := self._services.downloads_for(name):
                path = f"downloads/point/last-week/{name}"
                return await self._read(service, path, lambda got: documents.count(got.get("downloads")))
            hits = await self.search(name) if len(name) in QUERY_LENGTHS else None
            return next((hit["weekly_downloads"] for hit in hits or () if hit["name"] == name), None)

        try:
            return await self._cache.get(self._downloads_key(self._services.registry_for(name), name), fetch)
        except (ToolError, ConnectionError):
            return None

    def _downloads_key(self, registry: Service, name: str) -> tuple[str, ...]:
        return _key(registry, "downloads", self._services.downloads.url if self._services.downloads else "", name)

    async def _read(
        self, service: Service, path: str, reduce: Callable[[Document], T], absent: Container[int] = (404,)
    ) -> T | None:
        try:
            return reduce(await self._get(service, path))
        except _Refused as refusal:
            if refusal.status in absent:
                return None
            raise

    async def _get(self, service: Service, path: str) -> Document:
        """Fetch a JSON object. A temporary failure is a ConnectionError, so that the run may repeat the call."""
        try:
            body = await self._download(service, path)
        except httpx.RequestError as error:
            raise ConnectionError(f"The registry cannot be reached: {str(error) or type(error).__name__}") from None
        except _Refused as refusal:
            if _is_temporary(refusal):
                raise ConnectionError(f"{refusal.error}, {_TRIES} times") from None
            raise
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(document := await in_thread(lambda: json.loads(body)), dict):
                return document
        raise _NotJson("The registry's reply is not a JSON object", "Tell the user to check the registry's address.")

    @retry(retry=retry_if_exception(_is_temporary), stop=stop_after_attempt(_TRIES), wait=_pause, reraise=True)
    async def _download(self, service: Service, path: str) -> bytes:
        # httpx drops the login when a redirect leaves the host.
        headers = {"Authorization": service.authorization} if service.authorization else {}
        async with self.http.stream("GET", f"{service.url}/{path}", headers=headers) as response:
            if not response.is_success:
                raise _Refused(response)
            body = bytearray()
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise _TooLarge(f"The registry's reply is larger than {MAX_BYTES // 10**6} MB", _TRY_ANOTHER)
            return bytes(body)


class _Cache:
    """A disk cache in which identical look-ups, from any run or process, wait for the first.

    If its folder cannot be written, nothing is cached and every look-up is made.
    """

    def __init__(self, hours: float) -> None:
        self._folder = user_cache_path("clew") / "npm"
        self._seconds = hours * 3600
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for path in self._folder.iterdir():
                if path.stat().st_mtime < time.time() - max(self._seconds, _KEPT_SECONDS):
                    path.unlink()

    async def get(self, key: tuple[str, ...], fetch: Callable[[], Awaitable[T]]) -> T:
        path, oldest = self._path(key), time.time() - self._seconds
        async with contextlib.AsyncExitStack() as stack:
            with contextlib.suppress(OSError):
                await stack.enter_async_context(AsyncFileLock(path.with_suffix(".lock"), run_in_executor=False))
            with contextlib.suppress(OSError, ValueError, TypeError):  # missing, or cut short by a kill
                fetched, value = json.loads(path.read_bytes())
                if oldest <= fetched <= time.time():
                    return cast(T, value)
            fresh = await fetch()
            self.put(key, fresh)
            return fresh

    def put(self, key: tuple[str, ...], value: Any) -> None:
        with contextlib.suppress(OSError):
            self._path(key).write_text(json.dumps([time.time(), value]))

    def _path(self, key: tuple[str, ...]) -> Path:
        # Another version of clew may store its values in another format.
        return self._folder / f"{hashlib.sha256(json.dumps([__version__, *key]).encode()).hexdigest()}.json"


def _key(service: Service, *parts: str) -> tuple[str, ...]:
    """Build a cache key. It includes the login, since a private package looks missing without one."""
    return service.url, service.authorization, *parts
