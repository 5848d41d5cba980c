from unittest.mock import Mock

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, settings
from schemathesis.specs.openapi.checks import positive_data_acceptance

from ruleloop.server.app import endpoints


def test_the_document_describes_every_endpoint(front):
    paths = front.get("/openapi.json").json()["paths"]
    described = {(method.upper(), path) for path in paths for method in paths[path] if method != "parameters"}
    served = {(method, route.path) for route in endpoints(Mock(), "") for method in route.methods - {"HEAD"}}
    assert described == served - {("GET", "/openapi.json")}


@pytest.fixture(scope="module")
def document(front):
    document = schemathesis.openapi.from_url(f"{front.url}/openapi.json")
    document.validate()
    return document


api = schemathesis.pytest.from_fixture("document")


@api.parametrize()
@settings(max_examples=12, suppress_health_check=list(HealthCheck), phases=[Phase.explicit, Phase.generate])
def test_schemathesis(front, case):
    front.say("pay", session="known", id="1")
    case.call_and_validate(
        headers={"Authorization": f"Bearer {front.token}"},
        params={"follow": "false"} if case.path.endswith("/feed") else None,
        # What a ruleset takes is narrower than any document can say.
        excluded_checks=[positive_data_acceptance],
    )
