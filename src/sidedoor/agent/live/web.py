"""Web search through DuckDuckGo and Tavily."""

import os
from collections.abc import Callable
from typing import Any

import requests

from sidedoor.agent.live.recording import BadCallError, OutageError, Recording
from sidedoor.agent.live.settings import LiveSettings, Service
from sidedoor.core.errors import SidedoorError

Hits = list[dict[str, str]]


def _duckduckgo(settings: LiveSettings, query: str, count: int) -> Hits:
    """`DDGS.text` says "No results found" after a rate limit too, so this takes its engine's steps one by one."""
    from ddgs.engines.duckduckgo import Duckduckgo
    from ddgs.exceptions import DDGSException

    engine: Any = Duckduckgo(proxy=os.environ.get("DDGS_PROXY"), timeout=max(1, round(settings.timeout_s)))
    form = engine.build_payload(query=query, region="us-en", safesearch="moderate", timelimit=None)
    try:
        page = engine.http_client.request(engine.search_method, settings.duckduckgo_url, data=form)
    except DDGSException as error:
        raise OutageError(f"no answer: {type(error).__name__}") from None
    if page.status_code != 200 or not page.text.strip():
        raise OutageError(f"HTTP {page.status_code} and no page of results")
    hits = [hit for hit in engine.post_extract_results(engine.extract_results(page.text)) if hit.href]
    if not hits and not engine.extract_tree(page.text).xpath("//*[contains(@class, 'no-result')]"):
        raise OutageError("a page that neither has results nor says that there are none")
    return [{"title": hit.title, "snippet": hit.body, "url": hit.href} for hit in hits[:count]]


def _tavily(settings: LiveSettings, query: str, count: int) -> Hits:
    from tavily import TavilyClient, errors

    # With no key, the client would go on in a keyless mode of its own.
    if not (key := os.environ.get(settings.tavily_key_env, "").strip()):
        raise SidedoorError(f"Tavily needs a key in ${settings.tavily_key_env}.")
    try:
        with TavilyClient(key, api_base_url=settings.tavily_url) as client:
            answer = client.search(query, max_results=count, timeout=settings.timeout_s)
        # The client adds an empty list of results to any answer that lacks one.
        if "query" not in answer:
            raise OutageError("an answer that is not one to a search")
        return [{"title": hit["title"], "snippet": hit["content"], "url": hit["url"]} for hit in answer["results"]]
    except errors.BadRequestError as error:
        if str(error).lower().startswith("query"):
            raise BadCallError("the search engine does not accept this query.") from None
        raise SidedoorError("Tavily rejects the request (HTTP 400). Check tools.search_results.") from None
    except (errors.InvalidAPIKeyError, errors.ForbiddenError) as error:
        cause = type(error).__name__
        raise SidedoorError(f"Tavily refuses ${settings.tavily_key_env} ({cause}). Check it, and its plan.") from None
    except (errors.UsageLimitExceededError, errors.TimeoutError, requests.RequestException) as error:
        raise OutageError(type(error).__name__) from None
    except (TypeError, KeyError, AttributeError):
        raise OutageError("an answer of another form") from None


_SERVICES: dict[str, Callable[[LiveSettings, str, int], Hits]] = {"duckduckgo": _duckduckgo, "tavily": _tavily}


class WebSearch:
    def __init__(self, service: Service, recording: Recording) -> None:
        self._service, self._recording = service, recording

    def search(self, query: str, count: int) -> Hits:
        if not query.strip():
            raise BadCallError("the query is empty.")
        service, settings = self._service, self._recording.settings
        request = {"url": getattr(settings, f"{service}_url"), "query": query, "count": count}
        hits: Hits = self._recording.result(service, request, lambda: _SERVICES[service](settings, query, count))
        return hits
