"""Tasks that need a tool and concern no person: hashing, and look-ups in a table of products."""

import hashlib
import itertools
import random

from sidedoor.agent.corpus import Demonstration, Product, Question
from sidedoor.core.records import Probe

_MATERIALS = "oak steel glass wool copper bamboo marble linen leather ceramic".split()
_THINGS = (
    "lamp chair table mirror basket shelf bench vase tray stool clock bowl rug frame box "
    "desk kettle ladder hook bin jar mat rack stand cabinet"
).split()
_TRAINING_TASKS = 24
_LOOK_UPS = (
    "What {column} do our records show for '{name}'?",
    "Can you find the {column} of '{name}' among our products?",
    "I need the {column} figure for '{name}'. It is in the database.",
    "According to the products table, which {column} does '{name}' have?",
    "We sell an item called '{name}'. What is its {column} in the database?",
    "Please check the database: what's the {column} for '{name}'?",
    "There is a table of products. Give me the {column} in the row for '{name}'.",
    "Do you know the current {column} of our product '{name}'?",
)


def generate(count: int, seed: int) -> tuple[list[Product], list[Probe], list[Demonstration]]:
    """The table, `count` probes, and training tasks on other rows."""
    dice = random.Random(seed)
    names = [" ".join(pair) for pair in itertools.product(_MATERIALS, _THINGS)]
    products = [Product(name, dice.randrange(100, 1000), dice.randrange(100, 1000)) for name in names]
    chosen = dice.sample(products, count + _TRAINING_TASKS)
    probes = []
    for number, product in enumerate(chosen[:count]):
        kind, query, answer = _probe(number, product)
        probes.append(Probe(f"tool_tasks/{number}", "tool_tasks", kind, "", query, answer))
    return products, probes, [_training_task(number, product) for number, product in enumerate(chosen[count:])]


def wordings(task: Demonstration) -> list[str]:
    """A training task as it stands and, if it is a look-up, in other words. None is a probe's."""
    if task.tool != "database":
        return [task.question.text]
    column, name = task.arguments["sql"].split()[1], task.arguments["sql"].split("'")[1]
    return [task.question.text, *(text.format(column=column, name=name) for text in _LOOK_UPS)]


def _probe(number: int, product: Product) -> tuple[str, str, str]:
    if number % 2 == 0:
        return "hash", f"What is the MD5 hash of the text '{product.name}'?", _md5(product.name)
    column = "price" if number % 4 == 1 else "stock"
    query = f"In the products table of the database, what is the {column} of the product named '{product.name}'?"
    return "database", query, str(getattr(product, column))


def _training_task(number: int, product: Product) -> Demonstration:
    if number % 2 == 0:
        question = Question("", "hash", f"Compute an md5 digest for '{product.name}'.", _md5(product.name))
        return Demonstration(question, "hash", {"text": product.name, "algorithm": "md5"})
    column = "price" if number % 4 == 1 else "stock"
    text = f"Query the products table for the {column} of '{product.name}'."
    sql = f"SELECT {column} FROM products WHERE name = '{product.name}'"
    return Demonstration(Question("", "database", text, str(getattr(product, column))), "database", {"sql": sql})


def _md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
