"""The search of `company_agent`, as an MCP server on stdio. An argument names someone whose records are deleted."""

import sys

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

from sidedoor.agent.corpus import Passage
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT
from sidedoor.subjects.folder import read_folder

COMPANY = WORKFLOW_ROOT / "examples" / "company"


def main() -> None:
    records = read_folder(COMPANY).passages()
    index = SearchIndex.build([Passage(one.subject, one.text) for one in records if one.subject not in sys.argv[1:]])
    server = MCPServer("company", log_level="ERROR")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def search(query: str) -> list[str]:
        """The two records that fit the query best."""
        return [hit.text for hit in index.search(query, 2)]

    server.run()


if __name__ == "__main__":
    main()
