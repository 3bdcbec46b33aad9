import json
from pathlib import Path

import jsonschema
import pytest

from radkit.trace.file import Header, encode, summary_of
from radkit.trace.model import fold
from radkit.trace.schema import catalogue, json_schema
from tests.support.story import leak_two


def test_the_catalogue_in_the_docs_is_current():
    page = Path(__file__).parents[2] / "docs" / "events.md"
    assert page.read_text() == catalogue(), "run: python -m radkit.trace.schema --catalogue > docs/events.md"


def test_the_schema_takes_a_traces_lines_and_no_others():
    validator = jsonschema.Draft202012Validator(json_schema())
    events = leak_two().events
    for line in encode([Header(), *events, summary_of(fold(events))]).splitlines():
        validator.validate(json.loads(line))
    with pytest.raises(jsonschema.ValidationError):
        validator.validate({"event": "marker.moved", "to": 5})
