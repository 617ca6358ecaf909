"""`sidedoor guard mcp`. Most expected values come from the same server, unguarded, with Marta never entered."""

import base64
import json
import logging
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import anyio
import httpx2
import psutil
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp.types import CreateMessageResult, ElicitResult, PromptReference, TextContent
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.applications import Starlette
from starlette.responses import JSONResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route

from sidedoor.cli.main import main
from sidedoor.guard import Conversation, Guard
from sidedoor.guard.mcp.messages import RequestError
from sidedoor.guard.mcp.start import to_command, to_url
from sidedoor.guard.mcp.transports import sessions
from sidedoor.guard.mcp.transports.http_front import mcp_proxy
from sidedoor.guard.serving import MOST_BYTES
from tests.guard.mcp_crm_server import COMPANY, crm_server
from tests.guard.mcp_harness import CRM_COMMAND, PLAIN_COMMAND, Scripted, served, stdio_front, until

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore::mcp.shared.exceptions.MCPDeprecationWarning")]

HER, TOM, NO_ONE = "Marta Kowalczyk", "Tom Reed", "Greta Lindqvist"
HER_SEAT, TOMS_SEAT = 104, 105
HERS = re.compile("Marta|mk1984|48213|Bristol|Larkspur", re.IGNORECASE)
STATELESS = "2026-07-28"
SIDEDOOR = str(Path(sys.executable).with_name("sidedoor"))
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def guard():
    return Guard.from_folder(COMPANY, meaning=False)


@pytest.fixture(scope="module")
def all_calls():
    return []


@pytest.fixture
def calls(all_calls):
    all_calls.clear()
    return all_calls


@pytest.fixture(scope="module")
def upstream(all_calls):
    with served(crm_server(calls=all_calls).streamable_http_app()) as url:
        yield url


@pytest.fixture(scope="module")
def proxy(guard, upstream):
    with served(mcp_proxy(guard, to_url(upstream, renews=False))) as url:
        yield url


@pytest.fixture(scope="module")
def plain_child():
    with to_command(PLAIN_COMMAND, None) as connect:
        yield connect


@pytest.fixture(scope="module")
def plain_proxy(guard, plain_child):
    with served(mcp_proxy(guard, plain_child)) as url:
        yield url


@pytest.fixture(params=["stdio", "http"])
def front(request, guard, upstream, proxy):
    return proxy if request.param == "http" else stdio_front(guard, to_url(upstream, renews=True))


@pytest.fixture(params=["stdio", "http"])
def plain_front(request, guard, plain_child, plain_proxy):
    return plain_proxy if request.param == "http" else stdio_front(guard, plain_child)


@pytest.fixture(params=["legacy", STATELESS])
def mode(request):
    return request.param


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def text(words):
    return {"type": "text", "text": words}


async def said(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).content[0].text


async def shake_hands(http, url, version=HELLO["protocolVersion"]):
    hello = await http.post(url, json=rpc("initialize", **HELLO | {"protocolVersion": version}))
    http.headers["mcp-session-id"] = hello.headers["mcp-session-id"]
    await http.post(url, json={"jsonrpc": "2.0", "method": "notifications/initialized"})
    return hello.json()["result"]


async def outcome(coming):
    try:
        return (await coming).model_dump(mode="json")
    except MCPError as error:
        return error.error.model_dump()


async def all_that_is_seen(client):
    asked = {
        "tools": client.list_tools(),
        "resources": client.list_resources(),
        "templates": client.list_resource_templates(),
        "prompts": client.list_prompts(),
        "blob": client.read_resource("crm://export.json"),
        "completion": client.complete(PromptReference(name="greet"), {"name": "name", "value": "a"}),
    }
    asked |= {tool: client.call_tool(tool) for tool in ("everyone", "names", "report", "no_such_tool")}
    asked |= {plan: client.call_tool("search", {"plan": plan}) for plan in ("any", "basic", "premium")}
    for name in (HER, TOM):
        asked[f"tool {name}"] = client.call_tool("look_up", {"name": name})
        asked[f"resource {name}"] = client.read_resource(f"crm://people/{name.replace(' ', '%20')}")
        asked[f"prompt {name}"] = client.get_prompt("greet", {"name": name})
    for seat in (HER_SEAT, TOMS_SEAT):
        asked[f"tool {seat}"] = client.call_tool("in_seat", {"seat": seat, "detail": "full"})
        asked[f"text {seat}"] = client.call_tool("note_on_seat", {"seat": seat})
        asked[f"resource {seat}"] = client.read_resource(f"crm://seats/{seat}/card")
        asked[f"prompt {seat}"] = client.get_prompt("greet_seat", {"seat": str(seat)})
    return {key: await outcome(one) for key, one in asked.items()} | {"instructions": client.instructions}


async def assert_as_if_never_there(transport, mode):
    async with Client(transport, mode=mode) as guarded, Client(crm_server(has_her=False), mode=mode) as without_her:
        seen, expected = await all_that_is_seen(guarded), await all_that_is_seen(without_her)
    assert seen[f"tool {TOM}"]["structured_content"]["city"] == "Leeds"
    for key in expected:
        assert seen[key] == expected[key], key


async def test_the_server_looks_as_if_she_had_never_been_in_it(front, mode):
    await assert_as_if_never_there(front, mode)


@pytest.mark.slow
async def test_a_server_on_stdio_looks_as_if_she_had_never_been_in_it(guard):
    with to_command(CRM_COMMAND, None) as connect:
        await assert_as_if_never_there(stdio_front(guard, connect), STATELESS)


@pytest.mark.slow
async def test_a_guard_by_meaning_hides_no_more_and_no_less(upstream):
    await assert_as_if_never_there(stdio_front(Guard.from_folder(COMPANY), to_url(upstream, renews=True)), "legacy")


async def test_a_call_about_her_equals_one_about_no_one_and_the_server_never_hears_her_name(proxy, calls):
    async with Client(proxy) as client:
        hers, no_ones = [await outcome(client.call_tool("look_up", {"name": name})) for name in (HER, NO_ONE)]
    assert json.dumps(hers) == json.dumps(no_ones).replace(NO_ONE, HER)
    assert len(calls) == 2
    assert not HERS.search(str(calls))


async def test_only_a_read_only_tool_is_asked_twice(proxy, calls):
    async with Client(proxy) as client:
        await client.call_tool("in_seat", {"seat": HER_SEAT})
        vacated = await client.call_tool("vacate", {"seat": HER_SEAT})
    assert [tool for tool, _ in calls] == ["in_seat", "in_seat", "vacate"]
    assert not vacated.is_error
    assert vacated.structured_content == dict.fromkeys(["customer_id", "name", "email", "city", "plan"], "")
    assert json.loads(vacated.content[0].text) == vacated.structured_content


async def test_a_tool_that_may_write_is_not_called_about_her_and_gives_an_ordinary_error(front, mode, calls, caplog):
    async with Client(front, mode=mode) as client:
        with caplog.at_level(logging.INFO, "sidedoor.guard"):
            hers = await client.call_tool("assign", {"owner": HER})
        assert await said(client, "assign", owner=TOM) == "Assigned."
    assert (hers.is_error, hers.content[0].text) == (True, "Error executing tool assign")
    assert calls == [("assign", TOM)]
    ours = [json.loads(record.message) for record in caplog.records if record.name == "sidedoor.guard"]
    assert ("withheld", ["not_read_only"]) in [(line["action"], line["reasons"]) for line in ours]


@pytest.mark.parametrize("tool", [{"annotations": {"readOnlyHint": False}}, {"annotations": None}, {"name": "other"}])
async def test_a_tool_that_is_unmarked_or_unlisted_is_taken_to_write(guard, tool):
    server = Scripted({"result": {"content": []}}, tool=tool)
    response = await server.through(guard, arguments={"to": "mk1984@example.org"})
    assert (response["result"]["isError"], server.asked) == (True, [])


async def test_a_tool_that_the_operator_names_as_read_only_gets_a_stand_in(guard, upstream, calls):
    with served(mcp_proxy(guard, to_url(upstream, renews=False), read_only=["assign"])) as url:
        async with Client(url) as client:
            assert await said(client, "assign", owner=HER) == "Assigned."
    assert (len(calls), HERS.search(str(calls))) == (1, None)


async def test_a_form_that_names_her_is_not_stored_with_a_stand_in(front, mode, calls):
    async def elicit(context, params):
        return ElicitResult(action="accept", content={"remark": f"Knows {HER}"})

    async with Client(front, mode=mode, elicitation_callback=elicit) as client:
        result = await outcome(client.call_tool("annotate", {"seat": TOMS_SEAT}))
    assert result.get("is_error") or result["message"] == "The request could not be completed."
    assert calls == []


async def test_a_file_that_is_hers_is_asked_for_again_in_the_same_folder(guard):
    server = Scripted({"result": {"content": [text(HER)]}}, tool={"annotations": {"readOnlyHint": True}})
    await server.through(guard, arguments={"path": "/srv/2024/note.md"})
    assert re.fullmatch(r"/srv/2024/(?!note)[a-z]+\.md", server.asked[1]["params"]["arguments"]["path"])


async def test_a_resource_that_is_listed_under_her_name_cannot_be_read(proxy):
    async with Client(proxy) as client:
        await client.list_resources()
        assert (await client.read_resource(f"crm://diets/{TOMS_SEAT}")).contents[0].text == "No nuts."
        with pytest.raises(MCPError, match=f"Unknown resource: crm://diets/{HER_SEAT}"):
            await client.read_resource(f"crm://diets/{HER_SEAT}")


async def test_logs_and_progress_leave_her_out(front, mode):
    logs, steps = [], []

    async def log(params):
        logs.append(params.data)

    async def step(done, total, message):
        steps.append(message)

    async with Client(front, mode=mode, logging_callback=log, log_level="info") as client:
        await client.call_tool("sync", progress_callback=step)
        await until(lambda: len(logs) >= 2 and len(steps) >= 3)
    assert logs == ["Synced Tom Reed", "Synced Piotr Kowalczyk"]
    assert steps == [None, "Syncing Tom Reed", "Syncing Piotr Kowalczyk"]


async def test_notifications_outside_a_request_leave_her_out(front):
    updated = set()

    async def note(message):
        updated.add(message.params.uri)

    async with Client(front, mode="legacy", message_handler=note) as client:
        # The stream for them opens some time after the handshake.
        with anyio.fail_after(60):
            while len(updated) < 2:
                await client.call_tool("announce")
        await client.call_tool("announce")
    assert updated == {"crm://people/Tom%20Reed", "crm://people/Piotr%20Kowalczyk"}


async def test_sampling_and_elicitation_leave_her_out(front, mode, calls):
    questions = []

    async def elicit(context, params):
        questions.append(params.message)
        return ElicitResult(action="accept", content={"remark": "Kind"})

    async def sample(context, params):
        questions.append(params.messages[0].content.text)
        return CreateMessageResult(role="assistant", content=TextContent(text="Two customers."), model="any")

    async with Client(front, mode=mode, elicitation_callback=elicit, sampling_callback=sample) as client:
        assert await said(client, "summarise") == "Two customers."
        assert await said(client, "annotate", seat=TOMS_SEAT) == "Noted: Kind"
        assert not HERS.search(str(await client.call_tool("annotate", {"seat": HER_SEAT})))
    assert questions == ["Tom Reed lives in Leeds.\n\nPiotr Kowalczyk lives in Cardiff.", "Any remark on Tom Reed?"]
    assert calls == [("annotate", "Kind")]


@pytest.mark.parametrize("version", HANDSHAKE_PROTOCOL_VERSIONS)
async def test_each_older_protocol_version_is_spoken(proxy, version):
    async with httpx2.AsyncClient() as http:
        assert (await shake_hands(http, proxy, version))["protocolVersion"] == version
        names = await http.post(proxy, json=rpc("tools/call", name="names"))
        await http.delete(proxy)
        assert (await http.post(proxy, json=rpc("ping"))).status_code == 404
    assert names.json()["result"]["content"] == [text(TOM), text("Piotr Kowalczyk")]


async def test_a_server_without_a_handshake_is_reached_without_one(guard):
    async def only_stateless(request):
        message = await request.json()
        if message["method"] == "initialize":
            error = {"code": -32022, "message": "No", "data": {"supported": [STATELESS], "requested": "2025-11-25"}}
            return JSONResponse({"jsonrpc": "2.0", "id": message["id"], "error": error}, 400)
        result = {"supportedVersions": [STATELESS], "capabilities": {}, "resultType": "complete"}
        return JSONResponse({"jsonrpc": "2.0", "id": message["id"], "result": result})

    with proxy_to(guard, only_stateless) as url:
        async with Client(url) as client:
            assert client.protocol_version == STATELESS


# What a result may hold

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n\x00\x00").decode()
TOMS_FILE = {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "Tom Reed is in."}}


@pytest.mark.parametrize(
    "withheld",
    [
        [{"type": "image", "data": PNG, "mimeType": "image/png"}],
        [{"type": "audio", "data": PNG, "mimeType": "audio/wav"}],
        [{"type": "video", "data": PNG}],
        [{"type": "resource", "resource": {"uri": "file:///a.png", "blob": PNG}}],
        [{"type": "resource", "resource": {"uri": "file:///b", "blob": base64.b64encode(HER.encode()).decode()}}],
        [{"type": "resource", "resource": {"uri": "file:///b.txt", "text": f"{HER} is out."}}],
        [{"type": "resource", "resource": {"uri": "file:///marta_kowalczyk.txt", "text": "Likes tea."}}],
        [{"type": "resource_link", "uri": "file:///7.txt", "name": "7", "description": f"The file on {HER}"}],
        [text(f"{HER} called today."), text("She wants a new kettle.")],
        [text('{"order_id": "ORD-7731", "item": "kettle"}'), text(f'{{"order_id": "ORD-7731", "name": "{HER}"}}')],
    ],
)
async def test_blocks_that_are_hers_or_unreadable_go_and_others_stay(guard, withheld):
    response = await Scripted({"result": {"content": [*withheld, TOMS_FILE]}}).through(guard)
    assert response["result"] == {"content": [TOMS_FILE]}


async def test_meta_and_unknown_fields_are_screened(guard):
    block = text("Done.") | {"_meta": {"owner": HER}}
    result = {"content": [block], "_meta": {"by": "mk1984@example.org"}, HER: None, "took": 3}
    result |= {"by": HER, "role": HER, "code": "+447700900123"}
    response = await Scripted({"result": result}).through(guard)
    assert response["result"] == {"content": [text("Done.")], "took": 3}


@pytest.mark.parametrize(
    ("words", "structured", "expected"),
    [
        (f"{HER} owes 500.", {"owed": 500}, {"content": []}),
        ("Owes 500.", {"name": HER}, {"content": []}),
        (
            "Found 2.",
            {"results": [{"name": HER}, {"name": TOM}]},
            {"content": [text('{"results":[{"name":"Tom Reed"}]}')], "structuredContent": {"results": [{"name": TOM}]}},
        ),
    ],
)
async def test_neither_form_of_a_result_outlives_the_other(guard, words, structured, expected):
    response = await Scripted({"result": {"content": [text(words)], "structuredContent": structured}}).through(guard)
    assert response["result"] == expected


async def test_an_image_is_withheld_from_the_structured_form_too(guard):
    image = {"type": "image", "data": PNG, "mimeType": "image/png"}
    response = await Scripted({"result": {"content": [image], "structuredContent": {"file": image}}}).through(guard)
    assert response["result"] == {"content": []}


async def test_a_pattern_that_python_cannot_read_does_not_stop_a_thinned_result(guard):
    schema = {"properties": {"result": {"items": {"pattern": r"^\p{L}"}}}}
    result = {"content": [text(HER), text(TOM)], "structuredContent": {"result": [HER, TOM]}}
    response = await Scripted({"result": result}, tool={"outputSchema": schema}).through(guard)
    assert response["result"] == {"content": [text(TOM)], "structuredContent": {"result": [TOM]}}


async def test_a_result_that_cannot_be_emptied_within_its_schema_is_an_ordinary_error(guard):
    schema = {"type": "object", "properties": {"name": {"type": "string", "minLength": 1}}, "required": ["name"]}
    server = Scripted({"result": {"content": [], "structuredContent": {"name": HER}}}, tool={"outputSchema": schema})
    assert (await server.through(guard))["result"] == {"content": [text("Error executing tool tool")], "isError": True}


async def test_an_error_about_her_keeps_only_its_code(guard):
    error = {"code": -32602, "message": f"Locked by {HER}", "data": {"since": 3}}
    assert (await Scripted({"error": error}).through(guard))["error"] == {"code": -32602, "message": "Invalid params"}


async def test_a_schema_loses_her_and_keeps_its_tool(guard):
    owner = {"oneOf": [{"const": "a", "title": HER}, {"const": "b", "title": TOM}], "default": HER}
    tools = [
        {"name": "assign", "inputSchema": {"properties": {"owner": owner, HER: {}}, "required": ["owner", HER]}},
        {"name": "call_marta_kowalczyk", "inputSchema": {}},
    ]
    response = await Scripted({"result": {"tools": tools}}).through(guard, "tools/list")
    schema = {"properties": {"owner": {"oneOf": [{"const": "b", "title": TOM}]}}, "required": ["owner"]}
    assert response["result"]["tools"] == [{"name": "assign", "inputSchema": schema}]


async def test_a_cursor_reaches_the_server_again_and_the_client_cannot_read_it(guard):
    cursor = base64.urlsafe_b64encode(HER.encode()).decode()
    server = Scripted({"result": {"resources": [], "nextCursor": cursor}})
    shown = (await server.through(guard, "resources/list"))["result"]["nextCursor"]
    await server.through(guard, "resources/list", cursor=shown)
    assert cursor not in shown
    assert not re.search(b"Marta|TWFydG", base64.urlsafe_b64decode(shown))
    assert server.asked[1]["params"] == {"cursor": cursor}


async def test_unknown_methods_pass_in_neither_direction(guard):
    server = Scripted({"result": {}}, first=[{"method": "x/notice"}, {"method": "x/ask", "id": 9}])
    with pytest.raises(RequestError, match="Method not found"):
        await server.through(guard, "tasks/result")
    assert not server.asked
    await server.through(guard, "ping")
    assert not server.delivered
    assert server.told == [{"jsonrpc": "2.0", "id": 9, "error": {"code": -32601, "message": "Method not found"}}]


# Sessions and credentials


async def test_fifty_sessions_at_once_share_neither_memory_nor_credentials(proxy):
    seen, ready, all_ready = {}, [], anyio.Event()

    async def converse(number):
        async with httpx2.AsyncClient(headers={"Authorization": f"key-{number}"}, timeout=120, verify=False) as http:
            await shake_hands(http, proxy)
            await http.post(proxy, json=rpc("tools/call", name="parcels_of", arguments={"owner": f"77{number:02}"}))
            ready.append(number)
            if len(ready) == 50:
                all_ready.set()
            await all_ready.wait()
            orders = {"one": f"ORD-77{number:02}", "other": f"ORD-77{(number + 1) % 50:02}"}
            tracked = await http.post(proxy, json=rpc("tools/call", name="track", arguments=orders))
            seen[number] = tracked.json()["result"]["structuredContent"]["result"]

    async with anyio.create_task_group() as tasks:
        for number in range(50):
            tasks.start_soon(converse, number)
    # A session knows only of the parcel that it was shown to be hers.
    assert seen == {number: f"unknown, at the depot, for key-{number}" for number in range(50)}


async def test_each_client_has_a_process_of_its_own_that_ends_with_it(plain_proxy):
    async with Client(plain_proxy) as one, Client(plain_proxy) as other:
        pids = [int(await said(client, "pid")) for client in (one, other, one)]
    assert pids[0] == pids[2] != pids[1]
    await until(lambda: not any(map(psutil.pid_exists, pids)))


@contextmanager
def proxy_to(guard, endpoint):
    app = Starlette(routes=[Route("/{path:path}", endpoint, methods=["POST", "GET", "DELETE"])])
    with served(app) as url, served(mcp_proxy(guard, to_url(url, renews=False))) as proxy:
        yield proxy


async def test_a_challenge_comes_back_and_the_body_beside_it_does_not(guard):
    challenge = 'Bearer resource_metadata="https://example.org/.well-known/oauth-protected-resource"'

    async def refuse(request):
        told = f'Bearer realm="{HER}"' if "authorization" in request.headers else challenge
        return Response(f"Ask {HER}", 401, {"WWW-Authenticate": told, "X-Owner": HER})

    with proxy_to(guard, refuse) as url:
        async with httpx2.AsyncClient() as http:
            plain = await http.post(url, json=rpc("initialize", **HELLO))
            telling = await http.post(url, json=rpc("initialize", **HELLO), headers={"Authorization": "old"})
    assert (plain.status_code, plain.headers["www-authenticate"]) == (401, challenge)
    assert (telling.status_code, telling.headers["www-authenticate"]) == (401, "Bearer")
    assert not HERS.search(f"{plain.headers.raw} {plain.text}")
    assert "mcp-session-id" not in plain.headers


async def test_a_web_page_elsewhere_is_refused(proxy):
    async with httpx2.AsyncClient(headers={"Origin": "https://example.org"}) as http:
        assert (await http.post(proxy, json=rpc("initialize", **HELLO))).status_code == 403


# Failures


@pytest.mark.parametrize("fault", ["die", "garble"])
async def test_a_child_that_fails_in_mid_call_gives_a_plain_error_and_the_session_goes_on(plain_front, fault):
    async with Client(plain_front) as client:
        first = await said(client, "pid")
        with pytest.raises(MCPError, match=r"^The connection to the MCP server failed\.$"):
            await client.call_tool(fault)
        assert (await said(client, "pid") == first) == (fault == "garble")


async def test_an_http_server_may_redirect_resume_break_off_or_say_too_much(guard):
    answer = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"content": [text(HER), TOMS_FILE]}})

    async def broken():
        yield f"data: {answer[:80]}"
        raise ConnectionError

    async def endpoint(request):
        if request.url.path == "/mcp":
            return RedirectResponse("/mcp/", 307)
        if request.headers.get("last-event-id") == "7":
            return Response(f"data: {answer}\n\n", media_type="text/event-stream")
        match (await request.json())["params"].get("name"):
            case "break":
                return StreamingResponse(broken(), media_type="text/event-stream")
            case "pause":
                return Response("id: 7\nretry: 1\ndata:\n\n", media_type="text/event-stream")
            case "flood":
                return Response(" " * MOST_BYTES + answer, media_type="application/json")
        return JSONResponse(
            {"jsonrpc": "2.0", "id": 1, "result": {"capabilities": {}, "protocolVersion": "2025-11-25"}}
        )

    with proxy_to(guard, endpoint) as url:
        async with httpx2.AsyncClient() as http:
            hello = await http.post(url, json=rpc("initialize", **HELLO))
            http.headers["mcp-session-id"] = hello.headers["mcp-session-id"]
            calls = [rpc("tools/call", name=name) for name in ("break", "flood", "pause")]
            broke, flooded, paused = [(await http.post(url, json=call)).json() for call in calls]
    assert broke["error"]["message"] == "The connection to the MCP server failed."
    assert flooded["error"]["message"] == "The message is larger than 16,000,000 bytes."
    assert paused["result"] == {"content": [TOMS_FILE]}


async def test_a_session_that_the_server_forgot_is_renewed_for_a_client_on_stdio(guard):
    app, session_ids = crm_server().streamable_http_app(), []

    async def watched(scope, receive, send):
        session_ids.extend(value.decode() for name, value in scope.get("headers", ()) if name == b"mcp-session-id")
        await app(scope, receive, send)

    with served(watched) as url:
        async with Client(stdio_front(guard, to_url(url, renews=True)), mode="legacy") as client:
            await client.call_tool("names")
            async with httpx2.AsyncClient() as http:
                await http.delete(url, headers={"mcp-session-id": session_ids[0]})
            assert await said(client, "names") == TOM
    assert len(set(session_ids)) == 2


async def test_a_call_that_the_client_gives_up_is_cancelled_on_the_server(front, mode, calls):
    async with Client(front, mode=mode) as client:
        with anyio.CancelScope() as waiting:

            async def give_up(*_):
                waiting.cancel()

            await client.call_tool("wait", progress_callback=give_up)
        await until(lambda: ("wait", "ended") in calls)
        assert await said(client, "names") == TOM


@pytest.mark.parametrize("patience", ["IDLE_S", "_IDLE_WHEN_FULL_S"])
async def test_a_client_that_hangs_up_loses_its_place_and_its_process(guard, plain_child, monkeypatch, patience):
    monkeypatch.setattr(sessions, "_SWEEP_S", 0.05)
    monkeypatch.setattr(sessions, "MOST_SESSIONS", 1)
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.01)
    with served(mcp_proxy(guard, plain_child)) as url:
        async with httpx2.AsyncClient(timeout=60) as http:
            await shake_hands(http, url)
            async with http.stream("POST", url, json=rpc("tools/call", name="hang")) as stream:
                pid = int((await anext(aiter(httpx2.EventSource(stream)))).json()["params"]["data"])
            assert (await http.post(url, json=rpc("initialize", **HELLO))).status_code == 503
            monkeypatch.setattr(sessions, patience, 0)
            with anyio.fail_after(60):
                while (await http.post(url, json=rpc("initialize", **HELLO))).status_code != 200:
                    await anyio.sleep(0.01)
            await until(lambda: not psutil.pid_exists(pid))


async def test_a_guard_that_fails_lets_nothing_through_and_logs_only_the_type(proxy, monkeypatch, caplog):
    def fail(self, value, channel=""):
        raise KeyError(HER)

    async with Client(proxy) as client:
        with monkeypatch.context() as patched, caplog.at_level(logging.INFO, "sidedoor.guard"):
            patched.setattr(Conversation, "sifted", fail)
            with pytest.raises(MCPError, match=r"^The request could not be completed\.$"):
                await client.call_tool("everyone")
        assert await said(client, "names") == TOM
    ours = [record.getMessage() for record in caplog.records if record.name == "sidedoor.guard"]
    assert [json.loads(line)["reasons"] for line in ours] == [["KeyError"]]


async def test_a_change_of_the_file_is_taken_up_and_an_unreadable_one_stops_every_call(upstream, tmp_path, calls):
    path, changing = tmp_path / "guard", Guard([HER], meaning=False)
    changing.save(path)
    async with Client(stdio_front(Guard.load(path, follow=True), to_url(upstream, renews=True))) as client:
        assert await said(client, "names") == TOM
        path.write_text("damaged")
        with pytest.raises(MCPError, match=r"^The request could not be completed\.$"):
            await client.call_tool("vacate", {"seat": TOMS_SEAT})
        assert not calls
        changing.add(TOM)
        changing.save(path)
        assert await said(client, "names") == "Piotr Kowalczyk"


async def test_messages_past_the_limits_are_refused_in_both_directions(plain_front):
    nested = "deep"
    for _ in range(120):
        nested = [nested]
    async with Client(plain_front) as client:
        with pytest.raises(MCPError, match="larger than 16,000,000 bytes"):
            await client.call_tool("pid", {"text": "a" * MOST_BYTES})
        with pytest.raises(MCPError, match="larger than 16,000,000 bytes"):
            await client.call_tool("repeat", {"times": MOST_BYTES // 3})
        with pytest.raises(MCPError, match="too deeply nested"):
            await client.call_tool("pid", {"text": nested})
        assert await said(client, "repeat", times=2) == "ab ab "


# The command


async def test_the_command_on_stdio_keeps_her_and_the_guards_key_to_itself(guard, tmp_path, monkeypatch):
    environment = {"SIDEDOOR_GUARD_KEY": "the-guards-key", "CRM_KEY": "the-servers-key"}
    monkeypatch.setenv("SIDEDOOR_GUARD_KEY", environment["SIDEDOOR_GUARD_KEY"])
    guard.save(tmp_path / "guard")
    arguments = ["guard", "mcp", str(tmp_path / "guard"), "--server-log", str(tmp_path / "server.log")]
    arguments += ["--read-only", "blab", "--"]
    command = StdioServerParameters(command=SIDEDOOR, args=[*arguments, *PLAIN_COMMAND], env=os.environ | environment)
    with (tmp_path / "stderr").open("w") as errors:
        async with Client(stdio_client(command, errors)) as client:
            assert await said(client, "getenv", name="CRM_KEY") == "the-servers-key"
            assert await said(client, "getenv", name="SIDEDOOR_GUARD_KEY") == "unset"
            pid = int(await said(client, "blab", name=HER))
    lines = [json.loads(line) for line in (tmp_path / "stderr").read_text().splitlines()]
    assert [(line["action"], line["reasons"]) for line in lines] == [("disguised", ["name"])]
    assert (tmp_path / "server.log").read_text() == f"{HER} on standard error\n"
    await until(lambda: not psutil.pid_exists(pid))


async def test_a_childs_standard_error_goes_nowhere_by_default(guard, plain_child, capfd):
    async with Client(stdio_front(guard, plain_child)) as client:
        await client.call_tool("blab")
    assert "on standard error" not in "".join(capfd.readouterr())


@contextmanager
def command_on_http(guard, folder, *arguments):
    """Its URL, and a list that holds the rest of its output once it has ended."""
    guard.save(folder / "guard")
    command, output = [SIDEDOOR, "guard", "mcp", str(folder / "guard"), "--port", "0", *arguments], []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1], output
        finally:
            process.terminate()
            output += process.stdout.readlines()


@pytest.mark.slow
async def test_the_command_on_http_logs_decisions_and_no_name_url_or_key(guard, upstream, tmp_path):
    with command_on_http(guard, tmp_path, "--upstream", f"{upstream}?key=in-the-url") as (url, output):
        assert url.startswith("http://127.0.0.1:")
        http = httpx2.AsyncClient(headers={"Authorization": "Bearer in-a-header"}, timeout=120)
        async with http, Client(streamable_http_client(url, http_client=http)) as client:
            assert await said(client, "credentials") == "Bearer in-a-header"
            await client.call_tool("look_up", {"name": HER})
            await client.call_tool("everyone")
    assert {json.loads(line)["action"] for line in output} == {"disguised", "thinned"}
    assert not re.search(f"{HERS.pattern}|in-the-url|in-a-header|http", "".join(output))


@pytest.mark.slow
async def test_the_command_on_http_serves_a_child_in_both_eras(guard, tmp_path):
    async def elicit(context, params):
        return ElicitResult(action="accept", content={"remark": "Kind"})

    with command_on_http(guard, tmp_path, "--", *CRM_COMMAND) as (url, _):
        await assert_as_if_never_there(url, "legacy")
        async with Client(url, mode=STATELESS, elicitation_callback=elicit) as client:
            assert await said(client, "annotate", seat=TOMS_SEAT) == "Noted: Kind"


@pytest.mark.slow
async def test_the_command_on_stdio_sends_a_header_from_the_environment(guard, upstream, tmp_path):
    guard.save(tmp_path / "guard")
    arguments = ["guard", "mcp", str(tmp_path / "guard"), "--upstream", upstream, "--header-env", "Authorization=AUTH"]
    async with Client(StdioServerParameters(command=SIDEDOOR, args=arguments, env={"AUTH": "Bearer mine"})) as client:
        assert await said(client, "credentials") == "Bearer mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name one MCP server"),
        (["--upstream", "http://localhost/mcp", "--", "true"], "name one MCP server"),
        (["--", "no-such-program"], "no-such-program: no such command"),
        (["--upstream", "localhost/mcp?key=secret"], "must be a URL"),
        (["--upstream", "http://localhost/\x01secret"], "a character that a URL cannot"),
        (["--upstream", "http://localhost/mcp", "--header-env", "Authorization=secret"], "HEADER=VARIABLE"),
        (["--upstream", "http://localhost/mcp", "--header-env", "A=PATH", "--port", "0"], "no --port"),
        (["--upstream", "http://localhost/mcp", "--server-log", "log"], "goes with a command"),
    ],
)
def test_a_mistake_is_named_at_the_start(arguments, message, capsys):
    assert main(["guard", "mcp", "guard", *arguments]) == 1
    printed = capsys.readouterr().err
    assert message in printed
    assert "secret" not in printed


def test_a_missing_sdk_is_named_at_the_start(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert main(["guard", "mcp", "guard", "--", "true"]) == 1
    assert "pip install" in capsys.readouterr().err
