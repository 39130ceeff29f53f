import pytest

from core_utils.data_loader import discover_json_files, load_dataset
from core_utils.records.arguments import call_faults
from tests.support.paths import SHARED
from tests.support.records import tool, trace

WEATHER = tool("weather", city="string", day="string")


@pytest.mark.parametrize(
    ("listed", "faults"),
    [
        (tool("weather", city="string"), []),
        (tool("other"), [("unlisted_tool", None)]),
        (tool("weather"), [("unknown_argument", "city")]),
        (tool("weather") | {"additionalProperties": True}, []),
        (tool("weather") | {"parameters": {"properties": {"city": {"type": "string"}}}}, []),
        (WEATHER, [("missing_argument", "day")]),
        (WEATHER | {"required": ["city"]}, []),
        (WEATHER | {"prototype": "def weather(city, day=None):"}, []),
        (WEATHER | {"prototype": "not Python ("}, []),
    ],
)
def test_faults_of_one_call(listed, faults):
    assert [(fault.kind, fault.argument) for fault in call_faults(trace(tools=[listed]))] == faults


@pytest.mark.shared
@pytest.mark.parametrize(("folder", "faulty"), [("golden", 8), ("raw_mutated", 69)])
def test_published_twins_that_are_already_faulty(folder, faulty):
    entries = [
        entry for path in discover_json_files(SHARED / "data" / folder) for entry in load_dataset(path)
    ]
    assert sum(bool(call_faults(entry.original_trace)) for entry in entries) == faulty
