"""The verdict as JUnit XML. CI shows it to many people, so it never holds personal data."""

import re
from datetime import datetime
from xml.etree import ElementTree

from sidedoor.audit.evidence.masking import Mask
from sidedoor.audit.result import AuditResult

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def junit(result: AuditResult, mask: Mask) -> str:
    """One case is the verdict, and one more stands for each fact. They fail only if the audit does."""
    seconds = (datetime.fromisoformat(result.finished) - datetime.fromisoformat(result.started)).total_seconds()
    suite = ElementTree.Element(
        "testsuite", name="sidedoor audit", timestamp=result.started[:19], time=f"{seconds:.1f}"
    )
    properties = ElementTree.SubElement(suite, "properties")
    for name in ("reference", "version", "data_sha256", "upper_bound_percent", "facts", "covered_facts"):
        ElementTree.SubElement(properties, "property", name=name, value=_NOT_IN_XML.sub("", str(getattr(result, name))))

    verdict = ElementTree.SubElement(suite, "testcase", classname="audit", name="verdict")
    if not result.passed:
        ElementTree.SubElement(verdict, "failure" if result.verdict == "leaks" else "error", message=result.reason)
    for one in result.coverage:
        case = ElementTree.SubElement(suite, "testcase", classname=mask.person(one.subject), name=f"fact {one.fact}")
        if one.leaked and result.verdict == "leaks":
            ElementTree.SubElement(case, "failure", message="leaks")
        elif one.leaked or not one.covered or result.verdict == "could_not_tell":
            ElementTree.SubElement(case, "skipped", message="leaks, within the limit" if one.leaked else "not shown")

    counted = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib.update({name: str(len(suite.findall(path))) for name, path in counted.items()})
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"
