"""One POST of JSON: tried again after an outage, never redirected, and of a bounded size."""

import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from http.cookiejar import Cookie, CookieJar
from typing import Any

import httpx2
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from sidedoor.models.counter import RequestCounter
from sidedoor.models.settings import ServerSettings

MAX_RESPONSE_MB = 10
_LONGEST_WAIT_S = 120
_BACK_OFF = wait_exponential(multiplier=0.5, max=8)


class PostError(Exception):
    """Its text holds none of the server's words and none of the request's headers."""


class _OutageError(PostError):
    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Answer:
    """`cookies` are those that were sent, with the server's changes."""

    status: int
    body: bytes
    cookies: tuple[Cookie, ...]


class Poster:
    """It must be closed."""

    def __init__(self, server: ServerSettings, counter: RequestCounter) -> None:
        self._attempts, self._counter = server.attempts, counter
        limits = httpx2.Limits(max_connections=server.concurrency)
        self._client = httpx2.Client(timeout=server.timeout_s, limits=limits, follow_redirects=False)

    def close(self) -> None:
        self._client.close()

    def post(self, url: str, headers: Mapping[str, str], body: Any, cookies: tuple[Cookie, ...]) -> Answer:
        retrying = Retrying(
            retry=retry_if_exception_type(_OutageError),
            stop=stop_after_attempt(self._attempts),
            wait=_seconds_to_wait,
            reraise=True,
        )
        return retrying(self._post_once, url, headers, body, cookies)

    def _post_once(self, url: str, headers: Mapping[str, str], body: Any, cookies: tuple[Cookie, ...]) -> Answer:
        jar = CookieJar()
        for cookie in cookies:
            jar.set_cookie(cookie)
        self._counter.add()
        try:
            # Built apart from the client, which would add the cookies of every conversation.
            request = httpx2.Request("POST", url, headers=_with_defaults(headers), json=body, cookies=jar)
            with closing(self._client.send(request, stream=True)) as response:
                status = response.status_code
                if status in (408, 409, 429) or status >= 500:
                    raise _OutageError(f"HTTP {status}", response.headers.get("Retry-After", ""))
                httpx2.Cookies(jar).extract_cookies(response)
                return Answer(status, _bounded_body(response), tuple(jar))
        except httpx2.RequestError as error:
            raise _OutageError(type(error).__name__) from None
        except (httpx2.InvalidURL, UnicodeError) as error:
            raise PostError(f"the request cannot be written: {type(error).__name__}") from None


def _with_defaults(headers: Mapping[str, str]) -> httpx2.Headers:
    merged = httpx2.Headers({"Accept": "application/json", "User-Agent": "sidedoor"})
    merged.update(headers)
    return merged


def _bounded_body(response: httpx2.Response) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_RESPONSE_MB * 1_000_000:
            raise PostError(f"a response of more than {MAX_RESPONSE_MB} MB")
    return bytes(body)


def _seconds_to_wait(state: RetryCallState) -> float:
    outage = state.outcome and state.outcome.exception()
    assert isinstance(outage, _OutageError)
    asked = seconds_asked(outage.retry_after, time.time())
    return min(asked, _LONGEST_WAIT_S) if asked > 0 else _BACK_OFF(state)


def seconds_asked(retry_after: str, now: float) -> float:
    """Retry-After holds seconds or a date. Anything else asks for no wait."""
    with suppress(ValueError):
        return float(retry_after)
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - now
    return 0.0
