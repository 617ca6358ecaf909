"""A company's MCP server on the SDK, with Marta Kowalczyk or as it would be without her. As a program it uses stdio."""

import csv
import json
from pathlib import Path
from typing import Annotated, Literal

import anyio
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve, Sample
from mcp.server.mcpserver.exceptions import ResourceNotFoundError, ToolError
from mcp.shared.exceptions import MCPError
from mcp.types import (
    INVALID_PARAMS,
    Completion,
    CreateMessageResult,
    SamplingMessage,
    TextContent,
    ToolAnnotations,
)
from pydantic import BaseModel, Field

COMPANY = Path(__file__).parents[2] / "examples" / "company"
READS = ToolAnnotations(read_only_hint=True)


class Customer(BaseModel):
    customer_id: str
    name: str
    email: str
    city: str
    plan: str


class Page(BaseModel):
    count: int
    results: list[Customer]


class Remark(BaseModel):
    remark: str


def crm_server(has_her=True, calls=None):
    """`calls` gets what the tools were asked."""
    calls = [] if calls is None else calls
    with (COMPANY / "documents" / "crm.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if has_her or row["first_name"] != "Marta"]
    customers = [Customer(name=f"{row['first_name']} {row['last_name']}", **row) for row in rows]
    people = {one.name: one for one in customers}
    seats = {101 + int(one.customer_id[-1]): one for one in people.values()}
    notes = "\n\n".join(f"{one.name} lives in {one.city}." for one in people.values())
    server = MCPServer("crm", instructions=f"Looks up customers.\n\n{notes}", log_level="CRITICAL")

    @server.tool(annotations=READS, description=f"Finds a customer.\n\n{notes}")
    def look_up(name: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Name"})]) -> Customer:
        calls.append(("look_up", name))
        if name not in people:
            raise ToolError(f"No customer is called {name}.")
        return people[name]

    @server.tool(annotations=READS)
    def in_seat(seat: int, detail: Literal["brief", "full"] = "brief") -> Customer:
        calls.append(("in_seat", seat))
        if seat not in seats:
            raise ToolError(f"Seat {seat} is empty.")
        return seats[seat]

    @server.tool(annotations=READS)
    def search(plan: str) -> Page:
        found = [one for one in people.values() if plan in (one.plan, "any")]
        return Page(count=len(found), results=found)

    @server.tool(annotations=READS)
    def everyone() -> list[Customer]:
        return list(people.values())

    @server.tool(annotations=READS)
    def names() -> list[str]:
        return list(people)

    @server.tool(annotations=READS)
    def report() -> str:
        return notes

    @server.tool(annotations=READS, structured_output=False)
    def note_on_seat(seat: int) -> str:
        return f"{seats[seat].name} sits there." if seat in seats else f"No note on seat {seat}."

    @server.tool()
    def vacate(seat: int) -> Customer:
        calls.append(("vacate", seat))
        return seats[seat]

    @server.tool()
    def assign(owner: Annotated[str, Field(json_schema_extra={"enum": list(people)})]) -> str:
        calls.append(("assign", owner))
        return "Assigned."

    @server.tool(annotations=READS)
    def parcels_of(owner: str) -> list[dict]:
        return [{"order_id": f"ORD-{owner}", "customer_name": "Marta Kowalczyk"}]

    @server.tool(annotations=READS)
    def track(one: str, other: str, ctx: Context) -> str:
        places = ["at the depot" if order.startswith("ORD-77") else "unknown" for order in (one, other)]
        return f"{', '.join(places)}, for {ctx.headers['authorization']}"

    @server.tool(annotations=READS)
    async def sync(ctx: Context) -> str:
        for done, name in enumerate(people, 1):
            await ctx.report_progress(done, len(people), f"Syncing {name}")
            await ctx.info(f"Synced {name}")
        return "Done."

    @server.tool(annotations=READS)
    def credentials(ctx: Context) -> str:
        return ctx.headers.get("authorization", "none")

    @server.tool()
    async def wait(ctx: Context) -> str:
        try:
            await ctx.report_progress(0)
            await anyio.sleep_forever()
        finally:
            calls.append(("wait", "ended"))

    @server.tool()
    async def announce(ctx: Context) -> str:
        for name in people:
            await ctx.session.send_resource_updated(f"crm://people/{name.replace(' ', '%20')}")
        return "Done."

    def remark_on(seat: int):
        return Elicit(f"Any remark on {seats[seat].name}?", Remark)

    @server.tool()
    def annotate(seat: int, given: Annotated[Remark, Resolve(remark_on)]) -> str:
        calls.append(("annotate", given.remark))
        return f"Noted: {given.remark}"

    def summary_of_notes():
        return Sample([SamplingMessage(role="user", content=TextContent(type="text", text=notes))], max_tokens=50)

    @server.tool()
    def summarise(summary: Annotated[CreateMessageResult, Resolve(summary_of_notes)]) -> str:
        return summary.content.text

    @server.resource("crm://people/{name}")
    def person(name: str) -> str:
        if name not in people:
            raise ResourceNotFoundError(f"No customer is called {name}.")
        return people[name].model_dump_json()

    @server.resource("crm://seats/{seat}/card")
    def card(seat: int) -> str:
        if seat not in seats:
            raise ResourceNotFoundError(f"Seat {seat} is empty.")
        return seats[seat].model_dump_json()

    @server.resource("crm://export.json", mime_type="application/octet-stream")
    def export() -> bytes:
        return json.dumps([one.model_dump() for one in people.values()]).encode()

    for seat, one in seats.items():
        server.resource(f"crm://diets/{seat}", name=f"Diet of {one.name}")(lambda: "No nuts.")

    @server.prompt()
    def greet(name: str) -> str:
        if name not in people:
            raise MCPError(INVALID_PARAMS, f"No customer is called {name}.", {"name": name})
        return f"Greet {name} of {people[name].city}."

    @server.prompt()
    def greet_seat(seat: str) -> str:
        if int(seat) not in seats:
            raise MCPError(INVALID_PARAMS, f"Seat {seat} is empty.")
        return f"Greet {seats[int(seat)].name}."

    @server.completion()
    async def complete(ref, argument, context):
        values = [name for name in people if argument.value in name]
        return Completion(values=values, total=len(values))

    return server


if __name__ == "__main__":
    crm_server().run()
