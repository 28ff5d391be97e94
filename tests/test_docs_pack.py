"""The docs pack's tools, its index, and what it keeps out."""

import os
import shutil
import sqlite3
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

from clew.errors import ConfigError, ToolError
from clew.tools.adapt import as_tool
from clew.tools.docs import formats
from clew.tools.docs.pack import docs_tools
from clew.tools.docs.page import Page

HANDBOOK = {
    "welcome.md": "# Welcome\n\nWe are glad that you are here. Ask anyone about parking.\n",
    "office/parking.md": "# Parking\n\nBicycles go in the yard. Cars need a permit from reception.\n",
    "office/floors/10.md": "# Tenth floor\n\nThe canteen serves lunch.\n",
    "office/floors/2.md": "# Second floor\n\nThe library is quiet.\n",
    "travel/refunds.rst.txt": "Refunds\n=======\n\nTickets are refunded within 14 days.\n",
}
FILLER = "The weather was mild and nothing of note happened on that day. "
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and file names")


class Docs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.warnings: list[str] = []

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text, encoding="utf-8")

    def open(self, files: dict[str, str] | None = None) -> dict[str, Any]:
        self.write(files or {})
        return {tool.__name__: tool for tool in docs_tools(self.folder, self.warnings.append)}


@pytest.fixture
def docs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Docs:
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Docs(tmp_path / "docs")


def found(tools: dict[str, Any], query: str) -> list[str]:
    return [hit["source"] for hit in tools["search_docs"](query)]


def refusal(tool: Any, *arguments: Any) -> ToolError:
    with pytest.raises(ToolError) as caught:
        tool(*arguments)
    return caught.value


def test_a_question_finds_its_passage_by_stem(docs: Docs) -> None:
    hits = docs.open(HANDBOOK)["search_docs"]("When is the refunding of a ticket?")
    text = "Tickets are refunded within 14 days."
    assert hits == [{"source": "travel/refunds.rst.txt", "title": "Refunds", "part": 1, "text": text}]


def test_a_hit_names_the_part_that_holds_it(docs: Docs) -> None:
    tools = docs.open({"long.md": "".join(f"## Room {n}\n\n{FILLER * 9}The key is k{n}x.\n\n" for n in range(40))})
    for number in range(40):
        hit = tools["search_docs"](f"k{number}x")[0]
        assert f"k{number}x" in tools["read_page"](hit["source"], hit["part"])["text"]
    assert hit["part"] > 3


def test_a_title_or_a_heading_outranks_a_mention(docs: Docs) -> None:
    others = {f"other{n}.md": FILLER for n in range(9)}
    pages = {"a.md": "# A\n\nSaffron.", "b.md": f"# Saffron\n\n{FILLER}", "c.md": f"# C\n\nCumin. {FILLER * 3}"}
    tools = docs.open(others | pages | {"d.md": f"# D\n\n## Cumin\n\n{FILLER * 3}"})
    assert found(tools, "saffron") == ["b.md", "a.md"]
    assert found(tools, "cumin") == ["d.md", "c.md"]


@pytest.mark.parametrize("query", ['"permit', "permit*", "NOT permit", "x:permit", "NEAR(permit", "-permit\0^\ud800"])
def test_search_syntax_is_harmless(docs: Docs, query: str) -> None:
    assert found(docs.open(HANDBOOK), query) == ["office/parking.md"]


@pytest.mark.parametrize("query", ["zebra", "", "?!", "what is the zebra", "\u0301"])
def test_no_hit_is_an_error_with_a_hint(docs: Docs, query: str) -> None:
    assert "list_docs" in refusal(docs.open(HANDBOOK)["search_docs"], query).hint


def test_a_long_page_does_not_crowd_out_the_others(docs: Docs) -> None:
    long = "".join(f"## Llama {n}\n\nLlama llama llama.\n\n" for n in range(150))
    sources = found(docs.open({"long.md": long} | {f"{n}.md": f"{FILLER}One llama." for n in range(6)}), "llama")
    assert len(sources) == 5
    assert sources.count("long.md") == 4


def test_an_excerpt_is_whole_sentences_around_the_match(docs: Docs) -> None:
    sentence = "The safe opens with\nkey 3.5, e.g. on Mondays. "
    (hit,) = docs.open({"a.txt": FILLER * 40 + sentence + FILLER * 40})["search_docs"]("safe key")
    assert 300 <= len(hit["text"]) <= 400
    assert (hit["text"] + " ").replace(FILLER, "") == sentence.replace("\n", " ")


def test_a_short_answer_is_shown_with_its_heading(docs: Docs) -> None:
    (hit,) = docs.open({"faq.md": "# FAQ\n\n## Parking\n\nFree after six.\n"})["search_docs"]("parking")
    assert hit["text"] == "Parking: Free after six."


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("员工每年有十五天带薪年假。", "年假有几天？"),
        ("経費の精算は月末までに提出してください。", "精算の期限"),
        ("주차장은 지하에 있습니다.", "주차장"),
        ("Le café ferme à midi.", "CAFE"),
        ("Отпуск длится месяц.", "отпуск"),
    ],
)
def test_other_scripts_are_found_and_shown_as_written(docs: Docs, text: str, query: str) -> None:
    tools = docs.open({"a.md": text, "b.md": "假日和新年。会議室。"})
    assert [hit["text"] for hit in tools["search_docs"](query)] == [text]
    assert tools["read_page"]("a.md")["text"] == text


def test_listing(docs: Docs) -> None:
    list_docs = docs.open(HANDBOOK)["list_docs"]
    sections = [{"section": "office", "pages": 3}, {"section": "travel", "pages": 1}]
    assert list_docs() == {"sections": sections, "pages": ["welcome.md"]}
    pages = ["office/floors/2.md", "office/floors/10.md", "office/parking.md"]
    assert list_docs("office") == {"section": "office", "pages": pages}
    assert list_docs("office/floors/")["pages"] == pages[:2]
    assert refusal(list_docs, "ofice").hint.startswith("Did you mean office")


def test_sections_are_enumerated_while_they_are_few(docs: Docs) -> None:
    assert as_tool(docs.open(HANDBOOK)["list_docs"]).properties["section"]["enum"] == ["", "office", "travel"]
    many = docs.open({f"s{n}/a.md": "text" for n in range(59)})
    assert "enum" not in as_tool(many["list_docs"]).properties["section"]


@pytest.mark.parametrize("files", [HANDBOOK, {"a.csv": "x,y\n1,2\n"}])
def test_every_example_is_a_legal_call(docs: Docs, files: dict[str, str]) -> None:
    for tool in map(as_tool, docs.open(files).values()):
        assert tool.options.examples
        assert not any(tool.faults(arguments) for _, arguments in tool.options.examples)


def test_page_facts(docs: Docs) -> None:
    page_facts = docs.open(HANDBOOK | {"zh.txt": "年假 15 天"})["page_facts"]
    assert page_facts("./office\\parking.md") == {"source": "office/parking.md", "title": "Parking", "words": 13}
    assert page_facts("zh.txt")["words"] == 4
    assert refusal(page_facts, "parking.md").hint == "Did you mean office/parking.md?"


def test_parts_join_up_to_the_page(docs: Docs) -> None:
    text = (FILLER * 7 + "\n\n") * 20 + "x" * 4000
    read_page = docs.open({"a.md": text})["read_page"]
    count = read_page("a.md")["parts"]
    parts = [read_page("a.md", number)["text"] for number in range(1, count + 1)]
    assert "".join(parts) == text
    assert max(map(len, parts)) <= 3000
    assert parts[0].endswith("\n\n")
    assert {refusal(read_page, "a.md", part).error for part in (0, count + 1)} == {"part_not_found"}


def test_accented_names_sort_and_resolve_however_they_are_stored(docs: Docs) -> None:
    apart = unicodedata.normalize("NFD", "été 2.md")
    tools = docs.open(dict.fromkeys(["Zoo.MD", apart, "été 10.md", "abc.md"], "text"))
    assert tools["list_docs"]()["pages"] == ["abc.md", "été 2.md", "été 10.md", "Zoo.MD"]
    assert tools["page_facts"](apart)["source"] == "été 2.md"


def test_records_are_offered_only_beside_a_table(docs: Docs) -> None:
    assert "read_records" not in docs.open(HANDBOOK)
    read_records = docs.open({"fares.csv": 'to,fare\nOslo,"1,250"\n'})["read_records"]
    assert read_records("fares.csv") == read_records("fares.csv") == [{"to": "Oslo", "fare": 1250}]
    assert docs.warnings == [
        "fares.csv: line 2: '1,250' in column fare is read as 1250, not 1.250, and others like it."
    ]
    assert "read_page" in refusal(read_records, "welcome.md").hint


def test_unreadable_files_are_named_once_and_listed(docs: Docs) -> None:
    tools = docs.open(HANDBOOK | {"office/big.txt": "x" * 5_000_001, "old.doc": "", "photo.png": ""})
    big = {"source": "office/big.txt", "reason": "larger than 5 MB; split it"}
    old = {"source": "old.doc", "reason": "doc files are not supported; save it as docx"}
    assert tools["list_docs"]()["unreadable"] == [big, old]
    assert tools["list_docs"]()["sections"][0] == {"section": "office", "pages": 3}
    assert tools["list_docs"]("office")["unreadable"] == [big]
    assert "5 MB" in refusal(tools["read_page"], "office/big.txt").hint
    assert sorted(docs.warnings) == [f"Cannot read {file['source']}: {file['reason']}." for file in (big, old)]


def test_a_missing_reader_is_named_until_it_is_installed(docs: Docs, monkeypatch: pytest.MonkeyPatch) -> None:
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "selectolax", None)
        formats.obstacle.cache_clear()
        try:
            listed = docs.open(HANDBOOK | {"a.html": "<p>Walrus</p>"})["list_docs"]()
        finally:
            formats.obstacle.cache_clear()
    assert 'pip install ".[docs]"' in listed["unreadable"][0]["reason"]
    assert found(docs.open(), "walrus") == ["a.html"]


def test_a_folder_that_cannot_serve_is_a_config_error(docs: Docs) -> None:
    with pytest.raises(ConfigError, match="does not exist"):
        docs.open()
    with pytest.raises(ConfigError, match="holds no documents"):
        docs.open({"photo.png": "", ".hidden.md": "text"})
    with pytest.raises(ConfigError, match="is a file"):
        docs_tools(docs.folder / "photo.png", print)
    with pytest.raises(ConfigError, match=r"no readable documents\. a\.odt.*save it as docx"):
        docs.open({"a.odt": ""})


def test_hidden_and_ignored_files_stay_out(docs: Docs) -> None:
    rules = {".gitignore": "\ufeffbuild/\r\n*.txt\r\n!\r\n/top.md\r\n", "a/.gitignore": "!keep.txt\n"}
    names = [".x.md", ".git/x.md", "~$x.docx", "build/x.md", "top.md", "a/top.md", "a/keep.txt", "a/x.txt", "b.md"]
    tools = docs.open(dict.fromkeys(names, "walrus") | rules)
    assert sorted(found(tools, "walrus")) == ["a/keep.txt", "a/top.md", "b.md"]
    assert not docs.warnings
    docs.write({".gitignore": "a/\nbuild\n"})
    assert sorted(found(tools, "walrus")) == ["b.md", "top.md"]


@pytest.mark.parametrize(("rules", "pages"), [("docs/draft.md", ["a.md"]), ("docs/", ["a.md", "draft.md"])])
def test_the_repository_s_rules_apply_unless_they_ignore_the_folder(docs: Docs, rules: str, pages: list[str]) -> None:
    tools = docs.open({"a.md": "", "draft.md": "", "../.git/HEAD": "", "../.gitignore": rules})
    assert tools["list_docs"]()["pages"] == pages


@posix
def test_no_path_or_link_leads_out(docs: Docs, tmp_path: Path) -> None:
    docs.write(HANDBOOK | {"../outside/secret.md": "walrus", ".private.md": "walrus"})
    links = {"file.md": "../outside/secret.md", "folder": "../outside", "peek.md": ".private.md", "loop": "."}
    for name, target in (links | {"alias.md": "welcome.md", "self.md": "self.md"}).items():
        (docs.folder / name).symlink_to(target)
    os.mkfifo(docs.folder / "pipe.md")
    tools = docs.open()
    assert refusal(tools["search_docs"], "walrus").error == "no_match"
    for source in ["../outside/secret.md", str(tmp_path / "outside/secret.md"), "folder/secret.md", *links]:
        refusal(tools["read_page"], source)
    listed = tools["list_docs"]()
    assert listed["pages"] == ["alias.md", "welcome.md"]
    assert [file["source"] for file in listed["unreadable"]] == ["file.md", "folder", "peek.md", "self.md"]


def test_changes_show_in_the_middle_of_a_run(docs: Docs) -> None:
    tools = docs.open(HANDBOOK)
    (docs.folder / "office/parking.md").unlink()
    docs.write({"welcome.md": "# Hello\n\nA walrus.", "new.md": "A walrus too."})
    assert sorted(found(tools, "walrus")) == ["new.md", "welcome.md"]
    assert refusal(tools["search_docs"], "parking").error == "no_match"
    assert tools["page_facts"]("welcome.md")["title"] == "Hello"


def test_only_changed_files_are_read_again(docs: Docs, monkeypatch: pytest.MonkeyPatch) -> None:
    docs.open(HANDBOOK)
    read, names = formats.read, []

    def spy(path: Path) -> Page:
        names.append(path.name)
        return read(path)

    monkeypatch.setattr(formats, "read", spy)
    docs.open({"welcome.md": "Changed."})
    assert names == ["welcome.md"]


@pytest.mark.parametrize("damage", ["garbage", "truncated", "cleared", "other edition"])
def test_a_damaged_index_is_rebuilt_outside_the_folder(docs: Docs, tmp_path: Path, damage: str) -> None:
    tools = docs.open(HANDBOOK)
    (index,) = tmp_path.rglob("*.db")
    if damage == "cleared":
        shutil.rmtree(index.parent)
    elif damage == "other edition":
        with closing(sqlite3.connect(index)) as db:
            db.executescript("DELETE FROM passages; PRAGMA user_version = 1;")
    else:
        index.write_bytes(b"garbage" * 999 if damage == "garbage" else index.read_bytes()[:9000])
    assert found(tools, "permit") == ["office/parking.md"]
    assert sum(path.is_file() for path in docs.folder.rglob("*")) == len(HANDBOOK)


@posix
def test_it_works_without_a_cache_folder(docs: Docs, tmp_path: Path) -> None:
    for name in ("cache", "home"):
        (tmp_path / name).write_text("a file in the way")
    assert found(docs.open(HANDBOOK), "permit") == ["office/parking.md"]
    assert "indexed anew" in docs.warnings[0]


def test_threads_and_processes_share_an_index(docs: Docs) -> None:
    docs.write({f"{n}.md": f"Page w{n}." for n in range(100)})
    script = (
        "import pathlib, sys; from clew.tools.docs.pack import docs_tools;"
        "print(docs_tools(pathlib.Path(sys.argv[1]), print)[0]('w7')[0]['source'])"
    )
    command = [sys.executable, "-c", script, str(docs.folder)]
    with ThreadPoolExecutor(8) as pool:
        others = [pool.submit(subprocess.check_output, command, text=True) for _ in range(2)]
        tools = docs.open()

        def add_and_find(number: int) -> list[str]:
            docs.write({f"new{number}.md": f"Page n{number}."})
            return found(tools, f"n{number}")

        assert list(pool.map(add_and_find, range(60))) == [[f"new{n}.md"] for n in range(60)]
        assert [other.result().strip() for other in others] == ["7.md"] * 2
