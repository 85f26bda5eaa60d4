"""No Dashboards server is at hand: panels' requests go to the real cluster, and Vega draws the real replies."""

import json
import ssl

import pytest
import trustme
import vl_convert

from fdidx import FdidxError, Index
from tests.corpus import QUESTION, url_of
from tests.standins.gateway import Gateway
from tests.standins.server import StandIn


def rendered(index, visualization, words=QUESTION):
    """A panel's spec with its data in place, as Dashboards gives it to Vega for words typed in DQL."""
    spec = json.loads(json.loads(visualization["attributes"]["visState"])["params"]["spec"])
    typed = [{"multi_match": {"type": "best_fields", "query": words, "lenient": True}}] if words else []
    for data in spec["data"] if isinstance(spec["data"], list) else [spec["data"]]:
        if url := data.pop("url", None):
            context = {
                "%dashboard_context-filter_clause%": typed,
                "%dashboard_context-must_clause%": [],
                "%dashboard_context-must_not_clause%": [],
            }
            query = {
                key: [q for tag in tags for q in context[tag]] for key, tags in url["body"]["query"]["bool"].items()
            }
            data["values"] = index.cluster.search(url["index"], url["body"] | {"query": {"bool": query}})
    return spec | {"width": 1100, "height": 280}


def test_the_objects_have_an_exports_shape(sample, cli):
    objects = [json.loads(line) for line in cli("dashboards", index=sample).stdout.splitlines()]
    needs = {
        "index-pattern": {"title", "fields", "sourceFilters"},
        "search": {"title", "columns", "sort", "kibanaSavedObjectMeta"},
        "visualization": {"title", "visState", "uiStateJSON", "kibanaSavedObjectMeta"},
        "dashboard": {"title", "panelsJSON", "optionsJSON", "kibanaSavedObjectMeta"},
    }
    known = {(each["type"], each["id"]) for each in objects}
    assert {kind for kind, _ in known} == needs.keys()
    for each in objects:
        assert needs[each["type"]] <= each["attributes"].keys() and each["type"] in each["migrationVersion"]
        assert {(to["type"], to["id"]) for to in each["references"]} <= known
    panels = json.loads(objects[-1]["attributes"]["panelsJSON"])
    assert [panel["panelRefName"] for panel in panels] == [to["name"] for to in objects[-1]["references"]]
    assert set(objects[1]["attributes"]["columns"]) <= {
        f["name"] for f in json.loads(objects[0]["attributes"]["fields"])
    }


def test_every_panel_draws_the_real_reply(sample):
    ranking, *charts = (each for each in sample.dashboards() if each["type"] == "visualization")
    picture = vl_convert.vega_to_svg(rendered(sample, ranking))
    assert picture.count("Velotrin for preventing heart attacks") == 2 and "▲" in picture
    for chart, shows in zip(charts, ["COCHRANE_SR", "scored", "Tokens: 25"], strict=True):
        assert shows in vl_convert.vegalite_to_svg(rendered(sample, chart, words=""))


class Dashboards(StandIn):
    def __init__(self, reply, tls=None):
        super().__init__(tls)
        self.reply = reply

    def answer(self, *request):
        self.request = request
        return 200, self.reply


def test_import(sample):
    with Dashboards({"success": True}) as server:
        objects = sample.dashboards(server.url)
    method, path, headers, body = server.request
    assert (method, path, headers["osd-xsrf"]) == ("POST", "/api/saved_objects/_import?overwrite=true", "true")
    assert b'name="file"; filename="fdidx.ndjson"' in body and json.dumps(objects[-1]).encode() in body
    refusal = {"success": False, "errors": [{"id": "x", "error": {"type": "missing_references"}}]}
    with Dashboards(refusal) as server, pytest.raises(FdidxError, match="x: missing_references"):
        sample.dashboards(server.url)


def test_an_import_has_the_tenant_the_client_certificate_and_the_signature(sample, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path(tmp_path / "ca")
    authority.issue_cert("me").private_key_and_cert_chain_pem.write_to_path(tmp_path / "me")
    settings = {"AWS_ACCESS_KEY_ID": "AKIDTEST", "AWS_SECRET_ACCESS_KEY": "x", "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in (settings | {"FDIDX_CA_CERTS": tmp_path / "ca", "FDIDX_CLIENT_CERT": tmp_path / "me"}).items():
        monkeypatch.setenv(name, str(value))
    with Gateway(url_of(sample)) as gateway, Dashboards({"success": True}, context) as server:
        Index(sample.name, gateway.url, aws_region="eu-west-1").dashboards(server.url, tenant="global")
    headers = server.request[2]
    assert headers["securitytenant"] == "global" and headers["authorization"].startswith("AWS4-HMAC-SHA256")
