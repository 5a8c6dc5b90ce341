import csv
import gzip
import json
from datetime import UTC, datetime
from io import BytesIO, StringIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from evaluations.datasets.models import Example
from evaluations.datasets.services import create_dataset
from evaluations.files.reading import Rows, json_values
from evaluations.files.sources import Options, Source
from evaluations.traces.models import Arrival, Span
from judgeweb import storable
from judgeweb.errors import Invalid, Refused

HEADER = ["question", "answer", "expected", "session_id", "time", "rating"]
ROWS = [
    ["Où est ma commande, s’il vous plaît ?", 'It said "soon";\nsorry', "Tomorrow", "s1", "2026-03-02 14:05:00", 4],
    ["Refund?", "In 30 days", "30 days", "s1", "2026-03-31 09:00:00", 5],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def table(rows, **dialect):
    text = StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(rows):
    book, file = Workbook(), BytesIO()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in rows:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


def with_times(*times):
    return [HEADER, *([*row[:4], time, row[5]] for row, time in zip(ROWS, times, strict=True))]


def entries(content, **options):
    return list(
        Source(BytesIO(content.encode() if isinstance(content, str) else content), Options(**options)).entries()
    )


CLEAN = table([HEADER, *ROWS])
SAME_TABLE = {
    "semicolons": table([HEADER, *ROWS], delimiter=";"),
    "tabs": table([HEADER, *ROWS], delimiter="\t"),
    "a separator line": "sep=;\n" + table([HEADER, *ROWS], delimiter=";"),
    "spaces after commas": "\n".join(
        ", ".join('"' + str(c).replace('"', '""') + '"' for c in r) for r in [HEADER, *ROWS]
    ),
    "a title": table([["Support chats, March"], [], ["Exported", "Monday"], HEADER, *ROWS]),
    "a padded title": table([["Support chats", *[""] * 5], HEADER, *ROWS]),
    "empty rows and columns": table([[], [*HEADER, ""], [""] * 7, [*ROWS[0], ""], [], [*ROWS[1], ""], []]),
    "a repeated header": table([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "letter case": table([[" Question", "ANSWER ", "Expected", "Session ID", "Time", "Rating"], *ROWS]),
    "old line ends": table([HEADER, *ROWS], lineterminator="\r", quoting=csv.QUOTE_ALL),
    "a byte order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": table([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "day first": table(with_times("02/03/2026 14:05", "31/03/2026 09:00")),
    "month first": table(with_times("3/2/26 2:05 PM", "3/31/26 9:00 AM")),
    "dots": table(with_times("02.03.2026 14:05", "31.03.2026 09:00")),
    "month names": table(with_times("2 Mar 2026 15:05 GMT+1", "March 31, 2026 9:00")),
    "epoch": table(with_times(1772460300, 1774947600000)),
    "excel's numbers": table(with_times("46083.586805556", "46112,375")),
    "xlsx": workbook([["Chats"], [], *with_times(datetime(2026, 3, 2, 14, 5), datetime(2026, 3, 31, 9))]),
    "json lines": "\r\n\r\n".join(map(json.dumps, OBJECTS)),
    "a json array": json.dumps(OBJECTS, indent=2),
    "a wrapped array": json.dumps({"data": OBJECTS}),
}


def test_obvious_columns_need_no_mapping_and_history_is_not_announced(load):
    assert str(load(CLEAN)) == "2 spans added"
    span = Span.objects.earliest("start_time")
    assert (span.input, span.output, span.session_id, span.kind) == (*ROWS[0][:2], "s1", "LLM")
    assert span.start_time == datetime(2026, 3, 2, 14, 5, tzinfo=UTC)
    assert (span.attributes["expected_output"], span.attributes["rating"]) == ("Tomorrow", 4)
    assert not Arrival.objects.exists()


@pytest.mark.parametrize("form", SAME_TABLE)
def test_the_same_table_saved_another_way_adds_nothing(load, form):
    load(CLEAN)
    assert str(load(SAME_TABLE[form])) == "0 spans added, 2 already there"


def test_equal_rows_are_separate_spans_and_rows_with_no_time_stay_as_they_were(load):
    assert load("input,output\na,b\na,b\n").added == 2
    before = list(Span.objects.values())
    assert load("input,output\na,b\na,b\n").added == 0
    assert list(Span.objects.values()) == before


def test_bad_rows_are_reported_by_line_and_the_rest_go_in(load):
    report = load(
        'input,output,time\na,"two\nlines",\nb,c,soon\nd,e,,f\n"open,g,\nh,"i",\nTotal: 5\n,,2026-01-01\nj,k\n'
    )
    assert [(place, problem[:22]) for place, problem in report.problems] == [
        ("line 4", "“soon” is not a time t"),
        ("line 5", "it has more cells than"),
        ("line 6", "a cell that opens with"),
        ("line 8", "it has too few cells t"),
        ("line 9", "it has neither an inpu"),
    ]
    assert sorted(Span.objects.values_list("input", flat=True)) == ["a", "h", "j"]
    report = load('{"input": broken\n{"input": "x\\u0000"}\n[1]\n{"input": "y"}')
    assert (report.added, [place for place, _ in report.problems]) == (2, ["line 1", "line 3, entry 1"])


def test_ambiguous_dates_stop_the_import_until_the_order_is_given(load):
    content = "input,time\na,01/02/2026\nb,03/04/2026"
    with pytest.raises(Invalid, match="“01/02/2026” could have the day or the month first"):
        load(content)
    assert not Span.objects.exists()
    load(content, date_order="dmy", zone="Asia/Tokyo")
    assert Span.objects.get(input="a").start_time == datetime(2026, 1, 31, 15, tzinfo=UTC)


@pytest.mark.parametrize("time", ["14:05", "March 2026", "03/31/2026", "2026-01-01 10:00 XYZ", "7", "9" * 400])
def test_a_time_is_never_guessed(time):
    [entry] = entries(f"input,time\na,{time}", date_order="dmy")
    assert "is not a time" in entry.problems[0]


def test_columns_can_be_chosen(load):
    content = "Ask,Said,date\nhi,hello,n/a"
    with pytest.raises(Invalid, match="The file has: Ask, Said, date"):
        load(content)
    with pytest.raises(Invalid, match="no column “Asked”"):
        load(content, columns={"input": "Asked"})
    load(content, columns={"input": "ask", "output": "Said", "time": ""})
    span = Span.objects.get()
    assert (span.input, span.output, span.attributes["date"]) == ("hi", "hello", "n/a")


@pytest.mark.parametrize(
    ("delimiter", "cell", "value"),
    [(";", "4,5", 4.5), (";", "1.250", "1.250"), (",", "1.250", 1.25), (",", "4.5E+00", 4.5), (",", "007", "007")],
)
def test_a_number_is_never_guessed(delimiter, cell, value):
    row, total = entries(table([["input", "output", "n"], ["a", "b", cell], ["Total", "", cell]], delimiter=delimiter))
    assert (row.spans[0].attributes["n"], total.problems) == (value, ["it is a row of totals"])


def test_a_chat_log_is_split_before_its_last_reply():
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    [entry] = entries(json.dumps({"messages": turns}))
    assert (entry.spans[0].input, entry.spans[0].output) == ("Hi", "Hello")


@pytest.mark.parametrize("scope", ["span", "trace", "session"])
def test_labels_go_to_the_evaluator(load, make_judge, scope):
    judge = make_judge(scope=scope).judge
    content = "input,output,session,label\na,b,s1, Flagged\nc,d,s2,maybe\ne,f,s3,\n"
    for _ in range(2):
        report = load(content, judge="No-Competitors")
    assert str(report) == "0 spans added, 2 already there, 1 labelled, 1 rejected"
    assert report.problems == [("line 3", "“maybe” is not a label of “no-competitors”: use flagged, ok")]
    span, review = Span.objects.get(input="a"), judge.reviews.get()
    unit = {"span": span.pk, "trace": span.in_trace_id, "session": span.in_trace.in_session_id}[scope]
    assert (review.scope, review.unit_id, review.label) == (scope, unit, "flagged")
    assert "label" not in span.attributes


def test_a_table_can_become_a_dataset(load):
    assert str(load(CLEAN, dataset="Golden")) == "2 examples added"
    assert str(load(SAME_TABLE["xlsx"], dataset="Golden")) == "0 examples added, 2 already there"
    data = Example.objects.filter(dataset__name="Golden").latest("pk").data
    assert (data["input"], data["output"], data["reference"], data["rating"]) == ("Refund?", "In 30 days", "30 days", 5)
    assert not Span.objects.exists()


def test_a_row_that_breaks_the_datasets_schema_is_reported_by_line(load, developer):
    create_dataset(
        actor=developer, name="Rated", schema={"type": "object", "properties": {"stars": {"type": "number"}}}
    )
    report = load("input,stars\na,4\nb,many\na,4", dataset="Rated")
    assert (report.added, report.problems) == (2, [("line 3", '"many" is not of type "number"')])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "nothing to import"),
        (b"PAR1....", "Parquet"),
        (b"PK\x03\x04 damaged", "not an Excel workbook"),
        (gzip.compress(CLEAN.encode())[:-20], "cut off"),
        (b"input,input\na,b", "two columns named “input”"),
        (b"input\n" + (b"a" * 999 + b"\n") * 1100 + b"\xe9", "not all utf-8"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_gets_its_cause(content, cause):
    with pytest.raises(Invalid, match=cause):
        list(Rows(BytesIO(content))) if len(content) > 1000 else entries(content)


def test_an_array_is_read_across_chunks_up_to_where_it_breaks(monkeypatch):
    monkeypatch.setattr(json_values, "CHUNK", 7)
    rows = list(Rows(BytesIO(b'[\n{"a": "],["},\n{"a": 2},\n{"a": oops},\n{"a": 4}]')))
    assert [(row.place, row.data) for row in rows] == [("line 2", {"a": "],["}), ("line 3", {"a": 2}), ("line 4", None)]
    assert "the rest of the file was not read" in rows[2].problem


CELL = st.text("ab ,;\t|\"'\n秋{[", min_size=1, max_size=8).filter(str.strip)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_cells_read_back(rows, delimiter):
    found = entries(table([("input", "output"), *rows], delimiter=delimiter), dataset="d")
    assert [(entry.example.data["input"], entry.example.data["output"]) for entry in found] == rows


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.sampled_from(["tabs", "xlsx", "json lines", "a json array", "gzip"]), st.integers(0, 400), st.binary(max_size=4)
)
def test_a_damaged_file_gives_rows_problems_or_a_refusal(form, at, damage):
    content = SAME_TABLE[form] if isinstance(SAME_TABLE[form], bytes) else SAME_TABLE[form].encode()
    try:
        assert all(entry.spans or entry.problems for entry in entries(content[:at] + damage + content[at + 2 :]))
    except Refused as refusal:
        assert refusal.message


@pytest.mark.parametrize("text", [json.dumps(OBJECTS, indent=1), "\n".join(map(json.dumps, OBJECTS))])
@pytest.mark.parametrize("around", ["```json\n{}\n```", "// Saved on Monday\n\n{}\n"])
def test_a_comment_or_a_fence_around_json_is_passed_over(load, text, around):
    assert str(load(around.format(text))) == "2 spans added"


@pytest.mark.parametrize("cell", ["1,250", "12\xa0000", "$12000", "４．５", "4,5", "12%"])
def test_a_number_that_stays_text_is_remarked_on(load, cell):
    report = load(table([["input", "amount", "code", "version"], ["Hi", cell, "007", "1.2.3"]]))
    assert Span.objects.get().attributes["amount"] == cell
    assert [note.partition(" stay")[0] for note in report.notes] == [f"In the column “amount”, values such as “{cell}”"]


def test_a_workbooks_text_is_not_taken_for_a_decimal(load):
    report = load(workbook([["input", "typed", "number"], ["Hi", "1.250", 1.125]]))
    attributes = Span.objects.get().attributes
    assert (attributes["typed"], attributes["number"], len(report.notes)) == ("1.250", 1.125, 1)


def test_a_row_of_units_in_a_dataset_is_remarked_on(load):
    report = load("input,output,weight\n,,kg\nHi,Hello,4\n", dataset="Golden")
    assert (report.added, "neither an input nor an output" in report.notes[0]) == (2, True)


def test_a_persons_score_may_have_a_decimal_comma(load, make_judge):
    source = "class Evaluator:\n    def evaluate(self, span):\n        return EvaluationResult(score=1)\n"
    judge = make_judge(source=source, score_type="numeric").judge
    load("input;output;label\nHi;Hello;0,75\n", judge=judge.name)
    assert judge.reviews.get().score == 0.75


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("chunk", [16, 2**18])
def test_a_value_with_too_many_objects_is_reported(load, monkeypatch, indent, chunk):
    monkeypatch.setattr(storable, "MAX_CONTAINERS", 20)
    monkeypatch.setattr(json_values, "CHUNK", chunk)
    rows = [{"input": [{}] * count} for count in (*[18] * 5, 19)]
    report = load("\n".join(json.dumps(row, indent=indent) for row in rows))
    assert report.added == 5
    assert report.problems[0][1].startswith("it has more objects and arrays than the limit of 20")
