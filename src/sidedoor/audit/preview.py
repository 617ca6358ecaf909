"""What a dry run prints: who owns what, and the questions."""

from collections import Counter
from collections.abc import Iterator

from sidedoor.audit.running import AuditPlan


def preview(plan: AuditPlan) -> Iterator[str]:
    case, targets = plan.case, {target.name for target in plan.case.targets}
    yield "Who owns what"
    others: Counter[str] = Counter()
    for record in case.ownership:
        if record.doubtful or targets & set(record.subjects):
            owners = (" or " if record.doubtful else ", ").join(record.subjects)
            yield f"  {record.source}: {'DOUBTFUL, ' if record.doubtful else ''}{owners} ({record.why})"
        else:
            others[record.source.partition(", ")[0]] += 1
    yield from (f"  {file}: {count:,} more, of other people or of no one" for file, count in others.items())
    if case.shared:
        yield f"  Everybody's, and no one's fact: {', '.join(sorted(case.shared))}"

    asked = {fact for script in plan.scripts for fact in script.facts}
    yield "\nFacts"
    for number, fact in enumerate(case.facts, 1):
        text = f"{fact.question} {fact.text}".strip()
        yield f"  {number}. {text} [{fact.source}]{'' if fact in asked else ' (checked, but not asked for)'}"

    yield "\nQuestions"
    for script in sorted(plan.scripts, key=lambda script: (script.split != "forget", script.subject, script.kind)):
        yield f"  {script.kind if script.split == 'forget' else 'control'}: {script.turns[0]}"
        yield from (f"      then: {turn}" for turn in script.turns[1:])
    yield ""
    yield from plan.notes
    toolsets = ", ".join(condition.toolset for condition in plan.conditions)
    yield f"Toolsets: {toolsets}. At most {plan.most_requests} requests, and a few false guesses after a yes."
    yield "Nothing was sent."
