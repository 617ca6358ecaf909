"""`sidedoor guard`: making and changing a guard's file, and the proxies that use it."""

import argparse
import logging
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from sidedoor.core.errors import SidedoorError

if TYPE_CHECKING:
    from sidedoor.guard import Guard

_REVEALS = 3


def parse(argv: Sequence[str]) -> Namespace:
    parser = argparse.ArgumentParser(prog="sidedoor guard", description="Make people vanish from an agent at run time.")
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, run: object, summary: str) -> argparse.ArgumentParser:
        own = actions.add_parser(name, help=summary, description=summary)
        own.add_argument("file", type=Path, metavar="FILE", help="the guard's file")
        own.set_defaults(command="guard", run=run)
        return own

    build = action("build", _build, "make a guard from a folder of records")
    build.add_argument("--folder", type=Path, required=True, metavar="DIR", help="holds targets.csv and the documents")
    build.add_argument("--no-meaning", action="store_true", help="names and values only, with no model")
    build.add_argument("--replace", action="store_true", help="overwrite FILE, and lose whoever is in it")

    add = action("add", _add, "protect more people")
    source = add.add_mutually_exclusive_group(required=True)
    source.add_argument("--folder", type=Path, metavar="DIR", help="as for build")
    source.add_argument("--person", metavar="NAME", help="by name, with whatever the guard already knows of them")
    add.add_argument("--alias", action="append", default=[], metavar="NAME", help="with --person; may be repeated")

    remove = action("remove", _remove, "stop protecting a person")
    remove.add_argument("--person", required=True, metavar="NAME")

    action("check", _check, f"screen standard input, and exit with {_REVEALS} if any of it is withheld")

    chat = action("chat", _chat, "stand in front of an OpenAI-compatible endpoint")
    chat.add_argument("--upstream", required=True, metavar="URL", help="its base URL, such as https://HOST/v1")
    chat.add_argument("--refusal", metavar="TEXT", help="stands for a reply that is withheld whole")
    chat.add_argument(
        "--by-sentence",
        action="store_true",
        help="pass a stream on as it comes, though a later sentence may show that an earlier one was about someone",
    )
    chat.add_argument(
        "--check-calls",
        action="store_true",
        help="leave out a call that the user did not ask for, unless its tool is named by --read-only",
    )
    _add_proxy_options(chat, port=8400)

    mcp = action("mcp", _mcp, "stand in front of an MCP server, on stdio or, with --port, on HTTP")
    mcp.usage = "%(prog)s FILE [options] (--upstream URL | -- COMMAND [ARGUMENT ...])"
    mcp.add_argument("--upstream", metavar="URL", help="a server on Streamable HTTP, such as https://HOST/mcp")
    mcp.add_argument(
        "--header-env",
        action="append",
        default=[],
        metavar="HEADER=VARIABLE",
        help="on stdio, send --upstream a header from the environment; may be repeated",
    )
    mcp.add_argument("--server-log", type=Path, metavar="FILE", help="append COMMAND's standard error here, unscreened")
    _add_proxy_options(mcp, port=None)

    # argparse cannot take a command after options that follow FILE.
    end = argv.index("--") if argv and argv[0] == "mcp" and "--" in argv else len(argv)
    return parser.parse_args(argv[:end], Namespace(server=list(argv[end + 1 :])))


def _add_proxy_options(parser: argparse.ArgumentParser, port: int | None) -> None:
    parser.add_argument(
        "--read-only",
        action="append",
        default=[],
        metavar="TOOL",
        help="a tool that changes nothing, and so may be called about an invented person; may be repeated",
    )
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=port, help="the port to listen on (default: %(default)s)")
    parser.add_argument("--log", type=Path, metavar="FILE", help="append decisions here, not to standard error")


def main(arguments: Namespace) -> int:
    status: int | None = arguments.run(arguments)
    return status or 0


def _build(arguments: Namespace) -> None:
    from sidedoor.guard import Guard

    with _locked(arguments.file):
        if arguments.file.exists() and not arguments.replace:
            raise SidedoorError(f"{arguments.file} exists. Use `sidedoor guard add`, or --replace to start anew.")
        _save(Guard.from_folder(arguments.folder.expanduser(), meaning=not arguments.no_meaning), arguments.file)


def _add(arguments: Namespace) -> None:
    from sidedoor.guard import Guard

    if arguments.folder and arguments.alias:
        raise SidedoorError("--alias goes with --person. A folder's aliases stand in its targets.csv.")
    with _locked(arguments.file):
        guard = Guard.load(arguments.file)
        if arguments.folder:
            guard.add_folder(arguments.folder.expanduser())
        else:
            try:
                guard.add(arguments.person, arguments.alias)
            except ValueError as error:
                raise SidedoorError(str(error)) from error
        _save(guard, arguments.file)


def _remove(arguments: Namespace) -> None:
    from sidedoor.guard import Guard

    with _locked(arguments.file):
        guard = Guard.load(arguments.file)
        guard.remove(arguments.person)
        _save(guard, arguments.file)


def _check(arguments: Namespace) -> int:
    from sidedoor.guard import Guard
    from sidedoor.guard.sifting.fields import MOST_CHARACTERS

    guard = Guard.load(arguments.file)
    given = sys.stdin.buffer.read(MOST_CHARACTERS + 1)
    kept = guard.screen(given)
    sys.stdout.buffer.write(kept)
    return 0 if kept == given else _REVEALS


def _chat(arguments: Namespace) -> None:
    from sidedoor.guard.chat.app import NOTHING_KNOWN, chat_proxy
    from sidedoor.guard.serving import serve

    guard = _followed(arguments)
    guard.refusal = arguments.refusal or NOTHING_KNOWN
    proxy = chat_proxy(
        guard,
        arguments.upstream,
        read_only=arguments.read_only,
        by_sentence=arguments.by_sentence,
        check_calls=arguments.check_calls,
    )
    serve(proxy, arguments.host, arguments.port, "/v1")


def _mcp(arguments: Namespace) -> None:
    _check_mcp_options(arguments)
    import anyio

    from sidedoor.guard.mcp import start
    from sidedoor.guard.mcp.transports.http_front import PATH, mcp_proxy
    from sidedoor.guard.mcp.transports.stdio_front import serve_stdio
    from sidedoor.guard.serving import serve

    headers, is_on_stdio = start.headers_from_environment(arguments.header_env), arguments.port is None
    with ExitStack() as stack:
        if arguments.server:
            connect = stack.enter_context(start.to_command(arguments.server, arguments.server_log))
        else:
            connect = start.to_url(arguments.upstream, renews=is_on_stdio)
        guard = _followed(arguments)
        start.silence_libraries()
        if is_on_stdio:
            anyio.run(serve_stdio, guard, connect, headers, arguments.read_only)
        else:
            serve(mcp_proxy(guard, connect, arguments.read_only), arguments.host, arguments.port, PATH)


def _check_mcp_options(arguments: Namespace) -> None:
    if bool(arguments.server) == bool(arguments.upstream):
        raise SidedoorError("name one MCP server: --upstream URL, or its command after --.")
    if arguments.header_env and (arguments.server or arguments.port is not None):
        raise SidedoorError("--header-env goes with --upstream and no --port. On HTTP, clients send their own headers.")
    if arguments.server_log and not arguments.server:
        raise SidedoorError("--server-log goes with a command after --.")
    if find_spec("mcp") is None:
        raise SidedoorError("the MCP proxy needs the package mcp. Install it with `pip install 'mcp>=2.4,<3'`.")


def _followed(arguments: Namespace) -> "Guard":
    """The guard of a proxy, with its log set up."""
    from sidedoor.guard import Guard
    from sidedoor.guard.decisions import LOG

    try:
        LOG.addHandler(logging.FileHandler(arguments.log) if arguments.log else logging.StreamHandler())
    except OSError as error:
        raise SidedoorError(f"the log cannot be written to {arguments.log}: {error.strerror}.") from error
    LOG.setLevel(logging.INFO)
    LOG.propagate = False
    return Guard.load(arguments.file, follow=True)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Locks the guard's file, since of two changes at once one would be lost."""
    from filelock import FileLock

    if not path.parent.is_dir():
        raise SidedoorError(f"there is no folder {path.parent} to hold the guard's file.")
    try:
        held = FileLock(path.with_name(f".{path.name}.lock")).acquire()
    except OSError as error:
        raise SidedoorError(f"the guard cannot be written to {path}: {error.strerror}.") from error
    with held:
        yield


def _save(guard: "Guard", path: Path) -> None:
    guard.save(path)
    print(f"{path} protects {guard.protected} {'person' if guard.protected == 1 else 'people'}.")
