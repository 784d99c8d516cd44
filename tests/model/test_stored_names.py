"""The tags, field names and enum values that perftui writes, against `tests/fixtures/stored-names.txt`.

The list names a type by the path that leads to it in a document, so classes and modules may be renamed.
A renamed event or command keeps its `tag=`, and a renamed field its `msgspec.field(name=)`.
"""

from enum import StrEnum
from pathlib import Path

import msgspec
import pytest
from msgspec import inspect

from perftui.explain.model import Explanation
from perftui.history.branches.records import BranchRecord
from perftui.history.collect.health import Health
from perftui.history.importing.quarantine import QuarantinedImport
from perftui.history.model import Acceptances, Project, RunSummary
from perftui.history.projects.claims import Claim
from perftui.history.stored import ImportRecord
from perftui.model.commands import Command
from perftui.model.events import Event
from perftui.model.inputs import Attempt
from perftui.model.manifest import Manifest
from perftui.model.results import TaskResult
from perftui.model.traces import Record
from perftui.selection.trace_cache import Listing
from perftui.versions.checkout.archives import Layer

LIST = Path(__file__).parents[1] / "fixtures/stored-names.txt"
DOCUMENTS = {
    "manifest": Manifest,
    "event": Event,
    "command": Command,
    "result": TaskResult,
    "hunt-output": Attempt,
    "trace": Record,
    "explanation": Explanation,
    "history-run": RunSummary,
    "history-import": ImportRecord,
    "history-project": Project,
    "history-accepted": Acceptances,
    "history-branches": BranchRecord,
    "history-claim": Claim,
    "alert-state": Health,
    "quarantine": QuarantinedImport,
    "cached-listing": Listing,
    "cached-sources": Layer,
}
ADVICE = (
    "Stored data has the names in stored-names.txt. Add a new name to that list. "
    "For a renamed class or field, keep the stored name with tag= or msgspec.field(name=)."
)


def describe(path, kind):
    """Yield a line for each object, array and enum within a type from `msgspec.inspect`."""
    match kind:
        case (
            inspect.StructType()
            | inspect.NamedTupleType()
            | inspect.DataclassType()
            | inspect.TypedDictType()
        ):
            if getattr(kind, "tag", None) is not None:
                path += f"({kind.tag_field}={kind.tag})"
            names = [field.encode_name for field in kind.fields]
            if getattr(kind, "array_like", isinstance(kind, inspect.NamedTupleType)):
                yield f"{path} [{' '.join(names)}]"
            else:
                yield f"{path} {{{' '.join(sorted(names))}}}"
            for field in kind.fields:
                yield from describe(f"{path}.{field.encode_name}", field.type)
        case inspect.EnumType():
            yield f"{path} = {' | '.join(sorted(str(member.value) for member in kind.cls))}"
        case inspect.LiteralType():
            yield f"{path} = {' | '.join(sorted(map(str, kind.values)))}"
        case inspect.UnionType():
            for each in kind.types:
                yield from describe(path, each)
        case inspect.TupleType():
            for position, each in enumerate(kind.item_types):
                yield from describe(f"{path}.{position}", each)
        case inspect.DictType():
            yield from describe(f"{path}.KEY", kind.key_type)
            yield from describe(f"{path}.VALUE", kind.value_type)
        case inspect.CollectionType():
            yield from describe(path, kind.item_type)
        case inspect.Metadata():
            yield from describe(path, kind.type)


def stored_names(documents):
    return {line for name, kind in documents.items() for line in describe(name, inspect.type_info(kind))}


def test_stored_names_are_those_in_the_list():
    listed = {line for line in LIST.read_text().splitlines() if line and not line.startswith("#")}

    assert stored_names(DOCUMENTS) == listed, ADVICE


def example(name="Ended", tag="Ended", field="state", stored=None, value="done", order=("low", "high")):
    state = StrEnum(f"{name}State", {name.upper(): value})
    bounds = msgspec.defstruct(f"{name}Bounds", [(each, float) for each in order], array_like=True)
    fields = [(field, state | None, msgspec.field(name=stored)), ("bounds", dict[str, tuple[bounds, ...]])]
    return stored_names({"event": msgspec.defstruct(name, fields, tag=tag)})


def test_python_names_may_change():
    assert example(name="Finished", field="status", stored="state") == example()


@pytest.mark.parametrize(
    "change",
    [{"name": "Finished", "tag": True}, {"field": "status"}, {"value": "over"}, {"order": ("high", "low")}],
)
def test_a_change_to_what_is_stored_is_noticed(change):
    assert example(**change) != example()
