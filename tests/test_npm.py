"""The npm advisor, against a registry on loopback."""

import asyncio
import base64
import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
from command import clew
from npm_registry import NpmRegistry, months_ago
from server import calls

from clew import Agent, Config, ConfigError
from clew.testing import ScriptedModel, call

NPM, PATH = shutil.which("npm"), os.environ["PATH"]
TOKEN = "npm_0123456789abcdefghij"


@pytest.fixture(autouse=True)
def registry(isolated, tmp_path):
    """The only registry that any configuration leads to."""
    for name in [name for name in os.environ if name.lower().startswith("npm_config_")]:
        del os.environ[name]
    os.environ["PATH"] = ""
    (tmp_path / "package.json").write_text("{}")
    with NpmRegistry() as started:
        (tmp_path / ".npmrc").write_text(f"registry={started.url}/\n")
        yield started


@pytest.fixture
def other():
    with NpmRegistry("/team/npm") as started:
        yield started


def results(*turns, **settings):
    """What the tools give, as a check sees it."""
    seen = []
    checks = [lambda draft, evidence: seen.extend(evidence)]
    Agent({"tools": {"npm": settings}}, model=ScriptedModel(*turns, "Done."), checks=checks).run("Look.")
    return [result.error or result.value for result in seen]


def look_up(name):
    return call("get_package_info", name=name)


def info(name, **settings):
    return results(look_up(name), **settings)[0]


def search(query):
    return results(call("search_packages", query=query))[0]


def advice(pick, *alternatives):
    choices = [{"name": name, "reason": "It suits most forms."} for name in (pick, *alternatives)]
    return json.dumps({"pick": choices[0], "alternatives": choices[1:]})


def advise(*replies):
    return Agent("npm", model=ScriptedModel(*replies)).run("best React form library?")


def stored():
    files = (*Path().glob("runs.db*"), *Path().rglob("npm/*.json"))
    return b"".join(path.read_bytes() for path in files if path.is_file())


def test_a_package_is_dated_by_its_latest_release(registry):
    document = registry.publish("@acme/form", "7.1.0", months=13, downloads=9_100_200)
    document["versions"]["8.0.0-beta.1"] = {"deprecated": "A beta."}
    document["time"]["8.0.0-beta.1"] = months_ago(1)
    assert info("@acme/form") == {
        "name": "@acme/form",
        "found": True,
        "version": "7.1.0",
        "description": "A form library",
        "license": "MIT",
        "deprecated": False,
        "legacy": False,
        "weekly_downloads": 9_100_200,
        "repository": "https://github.com/owner/acme-form",
        "last_release": months_ago(13),
        "months_since_release": 13,
        "age": "settled",
    }


def test_age_is_graded_with_no_edge_at_a_year(registry):
    for months in (0, 11, 13, 24, 60):
        registry.publish(f"p{months}", months=months)
    ages = [found["age"] for found in results([look_up(name) for name in registry.documents])]
    assert ages == ["recent", "settled", "settled", "quiet for a long time", "dormant"]


def test_a_missing_or_unpublished_package_is_data(registry):
    registry.documents["gone"] = {"name": "gone", "time": {"unpublished": {"time": "2020-01-01"}}}
    assert results([look_up("Never"), look_up("gone")]) == [{"name": n, "found": False} for n in ("Never", "gone")]


def test_a_name_in_quotes_is_looked_up(registry):
    registry.publish("pkg")
    assert advise(look_up("'pkg'"), advice("pkg")).status == "answered"


def test_what_is_no_name_is_never_requested(registry):
    names = ["../x", "a?b", "a#b", "a/b", "@a/..", "react@18", "", ".x", "react hook form", "é", "x" * 215]
    assert results([look_up(name) for name in names]) == ["invalid_name"] * len(names)
    assert registry.paths == []


def test_every_way_to_write_a_repository_gives_one_address(registry):
    ways = [
        "Acme/Form",
        "github:acme/form#main",
        "git@github.com:acme/form.git",
        "https://www.github.com/acme/form/",
        "https://github.com/acme/form/tree/main/packages/core",
        {"type": "git", "url": "git+https://user:word@github.com/acme/form.git"},
        {"url": "git://github.com/acme/form.git"},
        {"url": "git+ssh://git@github.com:22/acme/form.git"},
    ]
    for number, way in enumerate([*ways, "gitlab:acme/group/form", None, {"url": 3}, "none"]):
        registry.publish(f"p{number}", repository=way)
    found = [each["repository"] for each in results([look_up(name) for name in registry.documents])]
    assert found == ["https://github.com/acme/form"] * 8 + ["https://gitlab.com/acme/group/form"] + ["unknown"] * 3


@pytest.mark.parametrize(
    ("published", "expected"),
    [
        ({"deprecated": "Use other."}, {"deprecated": True, "deprecation_notice": "Use other."}),
        ({"deprecated": True}, {"deprecated": True}),
        ({"deprecated": ""}, {"deprecated": False}),
        ({"license": {"type": "ISC"}}, {"license": "ISC"}),
        ({"license": None, "licenses": [{"type": "MIT"}, {"type": "GPL-2.0"}]}, {"license": "MIT OR GPL-2.0"}),
        ({"license": 3, "description": ["x"], "peerDependencies": "x"}, {"license": "unknown", "description": ""}),
        ({"downloads": 0}, {"weekly_downloads": 0}),
        ({"downloads": None}, {"weekly_downloads": "unknown"}),
        ({"readme": "ERROR: No README data found!"}, {"legacy": "unknown"}),
        ({"readme": "# P\n**P** is a [legacy project](x). Bye."}, {"legacy_notice": "P is a legacy project."}),
        ({"readme": "> ⚠️ This package is no longer maintained"}, {"legacy": True}),
        ({"readme": "# DEPRECATED\nUse other."}, {"legacy": True}),
        ({"readme": "Runs in legacy browsers. `x` is deprecated. v2 is no longer maintained."}, {"legacy": False}),
        ({"readme": "This project is not deprecated."}, {"legacy": False}),
        (
            {
                "peerDependencies": {"react": "*", "formik": "*", "zod": "*"},
                "peerDependenciesMeta": {"zod": {"optional": True}},
            },
            {"plugin_of": ["formik"]},
        ),
    ],
)
def test_what_publishers_write(registry, published, expected):
    registry.publish("pkg", **published)
    found = info("pkg")
    assert {key: found[key] for key in expected} == expected


def test_search_keeps_the_eight_most_downloaded_of_twenty_five(registry):
    for number in range(30):
        registry.publish(f"form{number}", downloads=number or None)
    assert [hit["name"] for hit in search("form " * 30)] == [f"form{number}" for number in range(24, 16, -1)]


def test_search_points_at_parents_and_twins(registry):
    registry.publish("formik")
    registry.publish("formik-antd")
    registry.publish("form-focus", description="A plugin for final-form.")
    registry.publish("react")
    registry.publish("react-form", description="Bindings for building forms")
    registry.publish("rc-field-form", repository="rc/field-form")
    registry.publish("@rc-component/form", repository="rc/field-form")
    hits = {hit["name"]: hit for hit in search("form")}
    parents = {name: hit["may_be_plugin_of"] for name, hit in hits.items() if "may_be_plugin_of" in hit}
    assert parents == {"formik-antd": "formik", "form-focus": "final-form"}
    assert hits["rc-field-form"]["same_repository_as"] == ["@rc-component/form"]
    assert results(look_up("rc-field-form"), look_up("@rc-component/form"))[1]["same_project_as"] == ["rc-field-form"]


def test_a_search_that_gives_nothing_says_why(registry):
    assert (search("x"), search("nothing")) == ("invalid_query", "no_match")
    registry.can_search = False
    assert search("form") == "search_unavailable"


def test_the_answer_is_typed_and_code_writes_its_table(registry):
    registry.publish("hook-form", "7.1.0", months=1, downloads=9_100_200, license="MIT |\n<b>![x]")
    registry.publish("oldform", months=40, readme="Now in maintenance mode.", peerDependencies={"redux": "*"})
    registry.publish("passed-over")
    result = advise([look_up(name) for name in registry.documents], look_up("oldform"), advice("hook-form", "oldform"))
    assert (result.status, result.output["pick"]["name"]) == ("answered", "hook-form")
    assert result.answer.splitlines()[-2:] == [
        f"| `hook-form` | 7.1.0 | MIT b x | 9,100,200 | {months_ago(1)} | 1 month, recent |  |",
        f"| `oldform` | 1.2.3 | MIT | 1,000 | {months_ago(40)} | 40 months, dormant "
        "| its README calls it legacy; plug-in of `redux` |",
    ]


@pytest.mark.parametrize(
    ("names", "problem"),
    [
        (["good", "unseen"], "unseen does not exist"),
        (["invented"], "invented does not exist"),
        (["good", "old"], "old is deprecated"),
        (["removed"], "removed is a placeholder"),
        (["good", "renamed"], "good and renamed are one project"),
        (["good", "good"], "good is recommended more than once"),
        (["good", "sibling", "bare", "bare-too"], "does not fit its schema"),
        (["good", "sibling"], None),
        (["bare", "bare-too"], None),
    ],
)
def test_a_recommendation_is_checked(registry, names, problem):
    registry.publish("good", repository={"url": "git+https://github.com/a/b.git", "directory": "core"})
    registry.publish("renamed", repository={"url": "github:A/b", "directory": "./core/"})
    registry.publish("sibling", repository={"url": "github:a/b", "directory": "other"})
    registry.publish("old", deprecated="Use good.")
    registry.publish("removed", "0.0.1-security.2")
    registry.publish("bare", repository=None)
    registry.publish("bare-too", repository=None)
    result = advise([look_up(name) for name in (*registry.documents, "invented")], advice(*names))
    assert [problem in found.message for found in result.problems] == ([True] if problem else [])


def test_code_looks_up_what_the_model_has_not_and_offers_what_exists(registry):
    registry.publish("hook-form")
    registry.publish("old", deprecated="Use hook-form.", description="Dates")
    model = ScriptedModel(call("search_packages", query="form"), advice("Made Up", "old"), advice("hook-form"))
    result = Agent("npm", model=model).run("A form?")
    assert (result.status, result.usage.steps, result.answer.count("| `hook-form` | 1.2.3 |")) == ("answered", 3, 1)
    told = model.requests[-1].text
    assert "Made Up does not exist" in told and "These exist: hook-form." in told and "old is deprecated" in told


@pytest.mark.parametrize("topology", ["loop", "reflect"])
def test_names_with_digits_and_dots_raise_no_false_alarm(registry, topology):
    names = ["@d3-org/chart.js", "i18next", "base64-js"]
    for name in names:
        registry.publish(name)
    model = ScriptedModel([look_up(name) for name in names], advice(*names), '{"verdict": "pass", "problems": []}')
    agent = Agent("npm", model=model)
    result = Agent(agent.config.model_copy(update={"topology": topology}), model=model).run("Which?")
    assert (result.problems, result.answer.count("| 1,000 |")) == ([], 3)


def test_a_bare_mirror_gives_unknowns_and_still_an_answer(registry):
    registry.can_search = False
    registry.documents["pkg"] = {"versions": {"1.9.0": {}, "1.10.0": {}, "2.0.0-rc.1": {}}}
    result = advise([call("search_packages", query="form"), look_up("pkg")], advice("pkg"))
    assert result.status == "answered"
    assert result.answer.endswith("| 1.10.0" + " | unknown" * 4 + " | deprecation unknown; README unknown |")


def test_ten_runs_at_once_fetch_each_thing_once(registry):
    registry.publish("formik")

    async def ten_runs():
        script = (call("search_packages", query="form"), look_up("formik"), advice("formik"))
        return await asyncio.gather(*(Agent("npm", model=ScriptedModel(*script)).arun("A form?") for _ in range(10)))

    assert all("| 1,000 |" in result.answer for result in asyncio.run(ten_runs()))
    assert registry.paths == ["/-/v1/search?text=form&size=25", "/formik"]


def test_the_cache_expires_and_survives_damage(registry, tmp_path):
    registry.publish("pkg", "1.0.0")
    info("pkg")
    registry.publish("pkg", "2.0.0")
    assert (info("pkg")["version"], info("pkg", cache_hours=1e-9)["version"]) == ("1.0.0", "2.0.0")
    registry.publish("pkg", "3.0.0")
    for path in tmp_path.rglob("npm/*.json"):
        path.write_text("[1")
    assert info("pkg")["version"] == "3.0.0"


def test_no_place_for_a_cache_is_no_obstacle(registry, tmp_path):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path / "package.json")
    registry.publish("pkg")
    assert info("pkg")["found"]


def test_passing_faults_are_retried_and_others_are_not(registry):
    statuses = (429, 502, 503, 504, 500, 401, 200)
    for status in statuses:
        registry.publish(f"p{status}")
        registry.first[f"/p{status}"] = [(status, b"<html>", {"Retry-After": 0})]
    found = results([look_up(f"p{status}") for status in statuses])
    assert [each["found"] for each in found[:4]] == [True] * 4
    assert found[4:] == [
        "The registry answered 500 Internal Server Error",
        "The registry answered 401 Unauthorized",
        "The registry's reply is not a JSON object",
    ]


def test_an_outage_is_an_error_that_is_not_cached(registry):
    registry.publish("pkg")
    registry.first["/pkg"] = [(503, b"", {})] * 4
    registry.first["/-/v1/search"] = [(500, b"", {})]
    first, second = results(look_up("pkg"), look_up("pkg"))
    assert "503 Service Unavailable, 4 times" in first
    assert (second["found"], second["weekly_downloads"]) == (True, "unknown")


def test_a_document_over_the_cap_gives_way_to_its_latest_version(registry):
    padded = json.dumps(registry.publish("huge", "5.0.0")).encode() + b" " * 50_000_000
    registry.first["/huge"] = [(200, gzip.compress(padded, 1), {"Content-Encoding": "gzip"})]
    found = info("huge")
    assert (found["version"], found["last_release"]) == ("5.0.0", "unknown")


def test_the_downloads_service_gets_no_token_and_no_private_name(registry, other):
    for name in ("public", "@acme/private"):
        registry.publish(name, downloads=5)
        other.publish(name, downloads=77)
    found = results([look_up("public"), look_up("@acme/private")], downloads=other.url, token=TOKEN)
    assert [each["weekly_downloads"] for each in found] == [77, 5]
    assert (other.paths, other.logins) == (["/team/npm/downloads/point/last-week/public"], [None])
    assert set(registry.logins) == {f"Bearer {TOKEN}"}
    assert info("@acme/private", downloads=other.url)["weekly_downloads"] == 77


def test_a_redirect_elsewhere_does_not_carry_the_token(registry, other):
    other.publish("pkg")
    registry.first["/pkg"] = [(302, b"", {"Location": f"{other.url}/pkg"})]
    assert info("pkg", token=TOKEN)["found"]
    assert other.logins == [None]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_scope_has_its_own_registry_and_token(registry, other, encoding):
    place = other.url.removeprefix("http:")
    lines = [
        f"@acme:registry = {other.url} ; the team's",
        f"registry={registry.url}${{UNSET?}}",
        f"{place.removesuffix('/npm')}/:_authToken=shorter-path",
        f'{place}/:_authToken="${{TEAM}}"',
        f"# {place}/:_authToken=old",
    ]
    Path(".npmrc").write_bytes("\r\n".join(lines).encode(encoding))
    os.environ["TEAM"] = TOKEN
    other.publish("@acme/form")
    assert [found["found"] for found in results([look_up("@acme/form"), look_up("pkg")])] == [True, False]
    assert (set(other.logins), registry.paths, registry.logins) == ({f"Bearer {TOKEN}"}, ["/pkg"], [None])
    assert TOKEN.encode() not in stored()


@pytest.mark.parametrize("login", ["{0}:_auth=YW5hOnB3", "{0}:username=ana\n{0}:_password=cHc="])
def test_basic_logins(registry, login):
    Path(".npmrc").write_text(f"registry={registry.url}\n" + login.format(registry.url.removeprefix("http:") + "/"))
    info("pkg")
    assert registry.logins == [f"Basic {base64.b64encode(b'ana:pw').decode()}"]


def test_clew_then_the_environment_then_the_project_then_the_user(registry, tmp_path, monkeypatch):
    (tmp_path / "app/src").mkdir(parents=True)
    (tmp_path / "app/package.json").write_text("{}")
    monkeypatch.chdir(tmp_path / "app/src")
    info("pkg")
    (tmp_path / "app/.npmrc").write_text(f"registry={registry.url}/project")
    info("pkg")
    os.environ["NPM_CONFIG_REGISTRY"] = f"{registry.url}/environment"
    info("pkg")
    info("pkg", registry=f"{registry.url}/clew/")
    assert registry.paths == ["/pkg", "/project/pkg", "/environment/pkg", "/clew/pkg"]


@pytest.mark.skipif(not NPM, reason="needs npm")
def test_npm_is_asked_where_its_global_file_is(registry, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / ".npmrc").write_text(f"registry={registry.url}")
    (tmp_path / "etc/npmrc").write_text(f"{registry.url.removeprefix('http:')}/:_authToken={TOKEN}")
    os.environ.update(PATH=PATH, npm_config_prefix=str(tmp_path))
    info("pkg")
    assert registry.logins == [f"Bearer {TOKEN}"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "No npm registry is configured.*Set tools.npm.registry"),
        ({"registry": "mirror"}, "tools.npm.registry must be an address"),
        ({"registry": "${NOWHERE}"}, "needs the environment variable NOWHERE"),
        ({"registy": "x"}, "Did you mean registry"),
        ({"token": [TOKEN]}, r"tools.npm.token: should be a valid string\.$"),
    ],
)
def test_mistakes_in_the_settings_are_named(settings, message):
    Path(".npmrc").unlink()
    with pytest.raises(ConfigError, match=message):
        info("pkg", **settings)


def test_the_token_is_not_stored_and_a_resume_asks_for_it(registry, server):

    registry.publish("formik", description=f"Sent {TOKEN}")
    server.play(calls("search_packages", query="form"), calls("get_package_info", name="formik"), advice("formik"))
    token, address = f"tools.npm.token={TOKEN}", f"model.base_url={server.url}/v1"
    settings = ["--model", "openai:m", "--set", address, "--set", token, "--set", "limits.steps=1"]
    assert clew("run", "-c", "npm", "--id", "job", *settings, "A form?").returncode == 4

    refused = clew("resume", "job", "--set", "limits.steps=9")
    assert refused.returncode == 2
    assert "--set tools.npm.token=VALUE" in refused.stderr

    done = clew("resume", "job", "--set", "limits.steps=9", "--set", token)
    assert (done.returncode, set(registry.logins)) == (0, {f"Bearer {TOKEN}"})
    assert "| `formik` | 1.2.3 |" in done.stdout
    assert all(TOKEN.encode() not in path.read_bytes() for path in Path().glob("runs.db*") if path.is_file())
    assert TOKEN not in repr(Config(tools={"npm": {"token": TOKEN}}))
