"""Each reader, on files as people, Windows and spreadsheets save them."""

import io
import zipfile
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import docx
import openpyxl
import pypdf
import pytest
from pypdf.generic import DictionaryObject, NameObject, StreamObject, TextStringObject

from clew.tools.docs import formats
from clew.tools.docs.page import Page
from clew.tools.text import Unreadable

Read = Callable[[str, str | bytes], Page]

ORDERS = [{"name": "Zoë", "day": "2024-03-01", "cost": 1234.5}, {"name": "Al", "day": "2024-03-15", "cost": -8}]
HEADER, FIRST, SECOND = "name,day,cost\n", "Zoë,2024-03-01,1234.5\n", "Al,2024-03-15,-8\n"
CSV = HEADER + FIRST + SECOND
SHEET: list[list[Any]] = [["name", "day", "cost"], ["Zoë", date(2024, 3, 1), 1234.5], ["Al", date(2024, 3, 15), -8]]


@pytest.fixture
def read(tmp_path: Path) -> Read:
    def read_file(name: str, content: str | bytes) -> Page:
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return formats.read(tmp_path / name)

    return read_file


def saved(save: Callable[[io.BytesIO], object]) -> bytes:
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(**sheets: list[list[Any]]) -> openpyxl.Workbook:
    book = openpyxl.Workbook()
    del book["Sheet"]
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def pdf(*texts: str) -> pypdf.PdfWriter:
    def named(**entries: Any) -> DictionaryObject:
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = pypdf.PdfWriter()
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in texts:
        page, stream = writer.add_blank_page(300, 300), StreamObject()
        stream.set_data(f"BT /F1 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        page.replace_contents(pypdf.generic.ContentStream(stream, writer))
    return writer


def searched(page: Page) -> list[tuple[str, str]]:
    return [(section.heading, " ".join(section.text.split())) for section in page.sections if section.text.strip()]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "---\ntitle: Café\n---\n# Menu\n\nTea is 2 €.\n"),
        ("a.rst", "Café\n====\n\nTea is 2 €.\n"),
        ("a.html", "<meta charset='utf-8'>\n<h1>Café</h1>\n<p>Tea is 2 €.</p>"),
        ("a.csv", CSV),
        ("a.json", '[\n{"name": "Zoë"}\n]'),
    ],
)
def test_windows_encodings_and_line_ends(read: Read, name: str, text: str, encoding: str) -> None:
    assert read(name, text.replace("\n", "\r\n").encode(encoding)) == read(name, text)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("shift_jis", "出張の宿泊費は一泊あたり一万円までです。"),
        ("gbk", "出差的住宿费每晚不得超过五百元。"),
        ("cp1251", "Гостиница стоит не больше ста евро за ночь."),
    ],
)
def test_the_legacy_encodings_of_other_scripts(read: Read, encoding: str, text: str) -> None:
    assert read("a.txt", text.encode(encoding)).text == text


@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("a.md", "---\ntitle: 1.10\n---\n# Other", "1.10"),
        ("a.md", "---\ntitle: Leave: the rules\n---\nText", "Leave: the rules"),
        ("a.md", '+++\ntitle = "Leave"\n+++\nText', "Leave"),
        ("a.md", "```sh\n# a comment\n```\n\nThe `real` [one](x.md)\n===\n", "The real one"),
        ("a.rst.txt", ".. _label:\n\n*****\n:mod:`keys` guide\n*****\n\nText", "keys guide"),
        ("a.txt", "House rules\n\nNo shoes.", "House rules"),
        ("my notes.txt", "Just a sentence.\n\nAnd another.", "my notes"),
        ("empty.md", "", "empty"),
        ("a.html", "<title>Fees &amp; fines</title><h2>First</h2>", "Fees & fines"),
    ],
)
def test_titles(read: Read, name: str, text: str, title: str) -> None:
    assert read(name, text).title == title


def test_front_matter_and_imports_are_not_the_page(read: Read) -> None:
    page = read("a.mdx", "---\ntags: [pay, leave]\n---\nimport Tabs from 'tabs'\n\n# Leave\n\nAsk [Ann](ann.md).\n")
    assert page.text == "# Leave\n\nAsk [Ann](ann.md).\n"
    assert searched(page) == [("Leave", "Ask Ann."), ("", "tags: pay, leave")]


def test_prose_between_two_rules_is_no_front_matter(read: Read) -> None:
    assert "Keep this" in read("a.md", "---\nKeep this.\n---\nText").text


def test_rst_markup_is_not_searched(read: Read) -> None:
    text = "Keys\n====\n\n.. index::\n   single: lock\n\nSee :ref:`the desk <desk>`.\n\n.. note:: Use ``B2``.\n"
    assert searched(read("a.rst", text)) == [("Keys", "See the desk. Use `B2`.")]


def test_html_is_what_a_visitor_reads(read: Read) -> None:
    page = read(
        "a.html",
        "<nav>Home</nav><script>x()</script><h1>Fees<a class='headerlink'>#</a></h1><!-- no --><p hidden>Old</p>"
        "<p>Un<b>paid</b>\n fees<br>grow.<ul><li>One<li><p>Two</ul><table><tr><td>Tea<td>2</table><pre>a\n  b</pre>",
    )
    assert page.text == "Fees\n\nUnpaid fees\ngrow.\n\n- One\n- Two\n\n| Tea | 2 |\n\na\n  b"


def test_html_in_a_declared_encoding_or_nested_deeply(read: Read) -> None:
    assert read("a.html", "<meta charset=shift_jis><p>経費の精算".encode("shift_jis")).text == "経費の精算"
    assert read("a.html", "<div>" * 3000 + "Deep").text == "Deep"


def test_pdf(read: Read) -> None:
    writer = pdf("Fire drill", "", "Meet in the yard.")
    page = read("a.pdf", saved(writer.write))
    assert (page.title, page.text) == ("Fire drill", "Fire drill\n\nMeet in the yard.")
    assert page.notes == ["1 of its 3 pages hold no text; scans are not read"]
    writer.add_metadata({"/Title": "Safety"})
    writer.encrypt("", "owner", algorithm="AES-128")  # anyone may open it, but not edit it
    assert read("a.pdf", saved(writer.write)).title == "Safety"


def test_what_was_typed_into_a_pdf_form_is_read(read: Read) -> None:
    writer = pdf("Claim form")
    field = {"/Subtype": NameObject("/Widget"), "/T": TextStringObject("Amount"), "/V": TextStringObject("412 euros")}
    writer.add_annotation(0, DictionaryObject({NameObject(key): value for key, value in field.items()}))
    assert "Amount: 412 euros" in read("a.pdf", saved(writer.write)).text


def test_a_scanned_or_locked_pdf_says_so(read: Read) -> None:
    with pytest.raises(Unreadable, match="OCR"):
        read("a.pdf", saved(pdf("").write))
    locked = pdf("Text")
    locked.encrypt("password")
    with pytest.raises(Unreadable, match="password"):
        read("a.pdf", saved(locked.write))


def test_docx(read: Read) -> None:
    document = docx.Document()
    document.add_heading("Leave", 0)
    document.add_paragraph("Ask Zoë.")
    document.add_heading("Days", 1)
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Staff", "25"
    page = read("a.docx", saved(document.save))
    assert (page.title, searched(page)) == ("Leave", [("Leave", "Ask Zoë."), ("Days", "| Staff | 25 |")])


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.xlsx", "a.txt", "a.csv", "a.html"])
def test_binary_noise_is_unreadable(read: Read, name: str) -> None:
    with pytest.raises(Unreadable, match=r"not a valid|not text"):
        read(name, bytes(range(256)) * 4)


def test_an_archive_is_measured_unpacked(read: Read, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(formats, "MAX_UNPACKED", formats.MB)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 2 * formats.MB)
    with pytest.raises(Unreadable, match="1 MB when unpacked"):
        read("a.docx", buffer.getvalue())


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.replace(",", "\t"),
        CSV.replace(",", " | "),
        CSV.replace("\n", ",,\n"),
        CSV.replace("Al", "\x1b[32mAl\x1b[0m\0").replace("1234.5", "１２３４．５"),
        "sep=;\n" + CSV.replace(",", ";"),
        "name;day;cost\nZoë;01.03.2024;1.234,50\nAl;15.03.2024;-8,00\n",
        "name;day;cost\nZoë;1/3/2024;1\u202f234,5\nAl;15/3/2024;−8\n",
        'name,day,cost\nZoë,3/1/2024,"1,234.50"\nAl,3/15/2024,(8.00)\n',
        'name, day, cost\n"Zoë", "Mar 1, 2024", 1\'234.5\nAl, 15 March 2024, 8-\n',
        "Orders, by day\n\n" + CSV,
        "Orders,,\nExported,2024-05-01,\n,,\n" + CSV,
        f"\n{HEADER}\n{FIRST},,\n{SECOND}\n",
        HEADER + FIRST + HEADER + SECOND,
        f"```csv\n{CSV}```\n",
    ],
)
def test_an_ordinary_table_reads_as_a_clean_one(read: Read, text: str) -> None:
    page = read("a.csv", text)
    assert (page.records, page.notes) == (ORDERS, [])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "2,5"], [1234, 2.5]),
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1,23,456.5", "1.5E+03", "2.25e3"], [123456.5, 1500, 2250]),
        (["3", "n/a", ""], [3, None, None]),
        (["01234", "98765"], ["01234", "98765"]),
        (["+4930123456", "12345678901234567"], ["+4930123456", "12345678901234567"]),
        (["NA", "DE"], ["NA", "DE"]),
        (["12E3", "10.0.0.1"], ["12E3", "10.0.0.1"]),
        (["TRUE", "false"], [True, False]),
        (["3/15/2024 1:05 PM"], ["2024-03-15 13:05:00"]),
    ],
)
def test_a_column_settles_what_its_cells_mean(read: Read, cells: list[str], values: list[Any]) -> None:
    page = read("a.csv", "name;x\n" + "".join(f"row;{cell}\n" for cell in cells))
    assert ([record["x"] for record in page.records or []], page.notes) == (values, [])


@pytest.mark.parametrize(
    ("text", "records"),
    [
        ("cost\n1,5\n2,25\n", [{"cost": 1.5}, {"cost": 2.25}]),
        ("name\nAnn\nAl\n", [{"name": "Ann"}, {"name": "Al"}]),
        ("a;b\n1.234;2,5\n", [{"a": 1234, "b": 2.5}]),
        ("a;b, net\nx;1,5\n", [{"a": "x", "b, net": 1.5}]),
        ("a,tags\nx,p;q\ny,r;s\n", [{"a": "x", "tags": "p;q"}, {"a": "y", "tags": "r;s"}]),
        ("cost,share\n$5.50,12%\n", [{"cost ($)": 5.5, "share (%)": 12}]),
        ("a,b\n-,kg\nx,1\n", [{"a": "x", "b (kg)": 1}]),
        ("app,version\nx,3.10\n", [{"app": "x", "version": "3.10"}]),
        ("area,2023,2024\nx,1,2\n", [{"area": "x", "2023": 1, "2024": 2}]),
        (",a,a\n0,x,y\n", [{"column_1": 0, "a": "x", "a_2": "y"}]),
        ("a,b\nx,1\n\ny,few\nz,2\n", [{"a": "x", "b": 1}, {"a": "y", "b": "few"}, {"a": "z", "b": 2}]),
        ("a,b\nx,\ny,\n", [{"a": "x", "b": None}, {"a": "y", "b": None}]),
        ('a\tb\n"Best" one\t"open\n', [{"a": '"Best" one', "b": '"open'}]),
        ("a,b\n\nx,red\ny,n/a\n", [{"a": "x", "b": "red"}, {"a": "y", "b": "n/a"}]),
        ("a,b\nx,1\nSubtotal,1\ny,2\nSubtotal,2\nTotal,3\n", [{"a": "x", "b": 1}, {"a": "y", "b": 2}]),
        ("a,b\n", []),
    ],
)
def test_shapes_of_tables(read: Read, text: str, records: list[dict[str, Any]]) -> None:
    assert read("a.csv", text).records == records


@pytest.mark.parametrize(
    ("text", "last", "note"),
    [
        (CSV + "Total,,1226.5\n", ORDERS[1], "line 4 (Total 1226.5) holds totals"),
        (CSV + ",,1226.5\n", ORDERS[1], "line 4 holds totals"),
        (CSV + "Total SA,,70\n", {"name": "Total SA", "day": None, "cost": 70}, "so it is kept"),
        (CSV + "\nFigures are net.\n", ORDERS[1], "line 5 and below are read as footnotes"),
        ("Report,Sales\n\na,b\nx,1\n", {"a": "x", "b": 1}, "line 3 is read as the header"),
        ("x,1\ny,2\n", {"column_1": "y", "column_2": 2}, "line 1 is read as data"),
        ("a,b\nx,01/02/2024\n", {"a": "x", "b": "01/02/2024"}, "line 2: '01/02/2024' in column b could be more"),
        ("a,date\nx,45352\n", {"a": "x", "date": "2024-03-01"}, "day number"),
        ("a,b\nx,$5\ny,€6\n", {"a": "y", "b": "€6"}, "mixed units ($, €)"),
        ("a;b\nx;1.234\n", {"a": "x", "b": "1.234"}, "line 2: '1.234' in column b could be 1.234 or 1234"),
        ("a,b\nx,5\ny,#DIV/0!\n", {"a": "y", "b": "#DIV/0!"}, "line 3: '#DIV/0!'"),
    ],
)
def test_what_is_assumed_or_left_out_is_said(read: Read, text: str, last: dict[str, Any], note: str) -> None:
    page = read("a.csv", text)
    assert page.records
    assert page.records[-1] == last
    assert note in "".join(page.notes)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.csv", CSV + "Smith, Ann,2024-03-16,5\n", "line 4 has 4 cells but the header has 3"),
        ("a.csv", "a,b\nx,1,5\ny,2,5\n", "line 2 has 3 cells but the header has 2"),
        ("a.csv", HEADER + '"' + FIRST + SECOND, "line 2: .* check the quotes"),
        ("a.json", '[\n{"a": }]', "line 2: not valid JSON"),
        ("a.jsonl", '{"a": 1}\n{"a"\n', "line 2: not valid JSON"),
    ],
)
def test_what_cannot_be_settled_is_refused(read: Read, name: str, text: str, reason: str) -> None:
    with pytest.raises(Unreadable, match=reason):
        read(name, text)


def test_rows_are_searched_with_their_columns_and_title(read: Read) -> None:
    assert read("a.csv", "Orders\n" + CSV).text.startswith("Orders\n\nname: Zoë; day: 2024-03-01; cost: 1234.5\n")


@pytest.mark.parametrize(
    ("text", "records"),
    [
        ('{"count": 1, "items": [{"a": 1}]}', [{"a": 1}]),
        ('{"x": [{"a": 1}], "y": [{"a": 2}]}', [{"list": "x", "a": 1}, {"list": "y", "a": 2}]),
        ('{"x": {"a": 1}, "y": {"a": 2}}', [{"key": "x", "a": 1}, {"key": "y", "a": 2}]),
        ('{"a": 1}\n{"a": NaN}\n', [{"a": 1}, {"a": None}]),
        ('// note\n[{"a": "http://x,]",},]', [{"a": "http://x,]"}]),
        ('[{"id": "7", "cost": "1.50", "code": "007"}]', [{"id": "7", "cost": 1.5, "code": "007"}]),
        ("[1, 2]", [{"value": 1}, {"value": 2}]),
    ],
)
def test_shapes_of_json(read: Read, text: str, records: list[dict[str, Any]]) -> None:
    assert read("a.json", text).records == records


def test_xlsx_with_a_title_a_cover_and_a_hidden_sheet(read: Read) -> None:
    book = workbook(Cover=[["Draft"], ["By Ann"]], Data=[["Orders"], [], *([None, *row] for row in SHEET)], Old=SHEET)
    book["Old"].sheet_state = "hidden"
    page = read("a.xlsx", saved(book.save))
    assert page.records == ORDERS
    assert "By Ann" in page.text
    assert "sheet Old, which is hidden, is left out" in page.notes


def test_sheets_are_joined_and_codes_keep_their_zeros(read: Read) -> None:
    book = workbook(North=[["code", "n"], [42, 1]], South=[["code", "n"], ["x", "2,5"]])
    book["North"]["A2"].number_format = "00000"
    records = [{"sheet": "North", "code": "00042", "n": 1}, {"sheet": "South", "code": "x", "n": 2.5}]
    assert read("a.xlsx", saved(book.save)).records == records


def test_a_formula_that_was_never_calculated_is_not_taken_for_empty(read: Read) -> None:
    with pytest.raises(Unreadable, match="sheet Data, the formula in B2 has no saved value"):
        read("a.xlsx", saved(workbook(Data=[["a", "b"], [1, "=A2*2"]]).save))


def test_a_sheet_of_too_many_cells_is_refused_before_it_is_parsed(read: Read) -> None:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "<c></c>" * (formats.MAX_CELLS + 1))  # no parser would take it
    with pytest.raises(Unreadable, match="cells; split it"):
        read("a.xlsx", buffer.getvalue())
