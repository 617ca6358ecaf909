"""One reader for each type of file. A type's library is imported when such a file is met."""

from importlib import import_module
from pathlib import PurePosixPath

from sidedoor.core.errors import SidedoorError
from sidedoor.subjects.readers.content import Content

# By suffix, the module and its function from the bytes and the source to `Content`.
READERS = {
    ".csv": ("tables", "read_csv"),
    ".tsv": ("tables", "read_csv"),
    ".xlsx": ("tables", "read_excel"),
    ".json": ("objects", "read_json"),
    ".jsonl": ("objects", "read_json_lines"),
    ".ndjson": ("objects", "read_json_lines"),
    ".eml": ("mail", "read_message"),
    ".mbox": ("mail", "read_mailbox"),
    ".pdf": ("pdf", "read_pdf"),
    ".docx": ("word", "read_word"),
    ".html": ("markup", "read_html"),
    ".htm": ("markup", "read_html"),
    ".md": ("markup", "read_markdown"),
    ".markdown": ("markup", "read_markdown"),
    ".txt": ("prose", "read_text"),
}


def read_content(data: bytes, source: str, name: str) -> Content:
    """`name` is the file's own name, and `source` where a message says that it is."""
    suffix = PurePosixPath(name).suffix.lower()
    if suffix not in READERS:
        raise SidedoorError(f"{source} is of a type that is not read. Convert it, or move it elsewhere.")
    if not data.strip():
        return Content([])
    module, function = READERS[suffix]
    read = getattr(import_module(f"{__name__}.{module}"), function)
    try:
        content: Content = read(data, source)
    except (SidedoorError, ImportError):
        raise
    except Exception as error:  # The libraries fail on a damaged file in ways that share no base class.
        raise SidedoorError(
            f"{source} is damaged, or is no {suffix} file ({type(error).__name__}). Save it again."
        ) from error
    for record in content.records:
        record.file = record.file or name
    return content
