import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from showcause import ShowcauseError
from showcause.files import BadRow, FileFormat, InputError, opening, read_posts, read_records
from showcause.post import MAX_RECORD_BYTES, PostFormat

POSTS = [{"id": "007", "text": 'Très "bien", non;\nsi'}, {"id": "8", "text": "你好"}]
CELL = '"Très ""bien"", non;\nsi"'
JSONL = "".join(json.dumps(post, ensure_ascii=False) + "\n" for post in POSTS)
CSV = f"id,text\n007,{CELL}\n8,你好\n"


@pytest.fixture
def read(tmp_path):
    def read(name, content, **file_format):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_records(tmp_path / name, FileFormat(**file_format)))

    return read


def outline(rows):
    return [row.line if isinstance(row, BadRow) else row.value["text"] for row in rows]


SAVED = {
    "a.jsonl": JSONL,
    "windows.jsonl": "\ufeff\r\n" + JSONL.replace("\n", "\r\n\r\n").rstrip(),
    "lines.json": JSONL,
    "jsonl.txt": JSONL,
    "array.json": json.dumps(POSTS),
    "array-with-no-suffix": json.dumps(POSTS, indent=2),
    "jq.jsonl": "\n".join(json.dumps(post, indent=2) for post in POSTS),
    "a.csv": CSV,
    "csv-with-no-suffix": CSV,
    "a.CSV.gz": gzip.compress(CSV.encode()),
    "gzip-with-no-suffix": gzip.compress(JSONL.encode()),
    "excel.csv": f"\ufeffsep=;\r\nExport, March;;\r\n;;\r\nID; Text ;\r\n007;{CELL};\r\n;;\r\n8;你好;\r\n",
    "titled.csv": "Comments, March\nExported,2026-03-31\n" + CSV,
    "mac.csv": f"id,text\r007,{CELL}\r8,你好",
    "spaced.csv": f"id, text\n007, {CELL}\n8, 你好\n",
    "joined.csv": f"\ufeffid,text\n007,{CELL}\n\ufeffid,text\n8,你好\n",
    "wrapped.csv": f'id,"Reported\nby",text\n007,,{CELL}\n8,,你好\n',
    "wrapped-twice.csv": f'Export\nid;note;"Reported\n\nby\nwhom";text\n007;;;{CELL}\n8;;;你好\n',
    "stray-quote-in-title.csv": '"Comments\n' + CSV,
    "stray-quote-over-quotes.csv": '"Comments\n' + CSV.replace("id,text", '"id","text"'),
    "a.tsv": f"id\ttext\n007\t{CELL}\n8\t你好\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_the_same_posts_are_read_however_they_were_saved(read, name):
    assert [row.value for row in read(name, SAVED[name])] == POSTS


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", " one, two \r\n\n[deleted]\n{x}\na\u2028b", [" one, two ", "[deleted]", "{x}", "a\u2028b"]),
        (
            "a.csv",
            'text\nhello, you\n"a ""b"""\n"Hi" she said\ntext\n',
            ["hello, you", 'a "b"', '"Hi" she said', "text"],
        ),
        ("a.tsv", 'text\tid\n"Hi\t1\nthere\t2\n"a" b\t3\n', ['"Hi', "there", '"a" b']),
        ("a.csv", "id,text\n1,\n2, padded \n", ["", " padded "]),
        ("a.json", '["a", "b, ]"]', ["a", "b, ]"]),
        ("a.txt", "a\0\ncall, text, or write\ntext", ["a\0", "call, text, or write", "text"]),
        ("a.txt", "well, hello\nyes, please\n", ["well, hello", "yes, please"]),
        ("a.txt", "lol,what\nyes,please\nno\nfine\n", ["lol,what", "yes,please", "no", "fine"]),
        ("a.json", "[]", []),
        ("a.csv", "", []),
    ],
)
def test_a_text_stays_as_it_was_typed(read, name, content, expected):
    assert outline(read(name, content)) == expected


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.jsonl", '{"text": "a"}\n\n{"text": "b\n[1]\n{"text": "c"}', ["a", 3, 4, "c"]),
        ("a.jsonl", '{"text": "a",\n{"text": "b"}', [1, "b"]),
        ("piped", 'oops\n{"text": "b"}\n', [1, "b"]),
        ("a.json", '[\n{"text": "a"},\n{"text": b},\n7,\n{"text": "c"}]', ["a", 3, 4, "c"]),
        ("a.json", '[{"text": "a"},\n{"text": "b"}', ["a", "b", 2]),
        ("a.csv", 'id,text\n1,"a\nb"\n2,c, d\n3,"never closed\n4,e\n5\n', ["a\nb", 4, 5, "e", 7]),
        ("a.csv", b"id,text\n1,caf\xe9\n2,b\n", [2, "b"]),
        ("a.txt", b"a\ncaf\xe9\nb\n", ["a", 2, "b"]),
    ],
)
def test_a_bad_row_is_reported_by_its_line_and_spoils_no_other(read, name, content, expected):
    assert outline(read(name, content)) == expected


@pytest.mark.parametrize(
    ("name", "frame"),
    [
        ("a.jsonl", '{"text": "%s"}\n{"text": "b"}'),
        ("a.json", '["%s",\n"b"]'),
        ("a.csv", "text,id\n%s,1\nb,2"),
    ],
)
def test_a_row_over_the_limit_is_refused_alone(read, name, frame):
    refused, following = read(name, frame % ("a" * (MAX_RECORD_BYTES + 200_000)))
    assert "over 16,000,000" in refused.message
    assert following.value["text"] == "b"


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("id;Body\n1;hello\n", r"found: 'id', 'body'.*rename the text's column"),
        ("id,type,body\n1,text,hello\n2,image,there\n", "found: 'id', 'type', 'body'"),
        ("Exported by,Alice\nid,text\n1,hello\n", "line 2 may be the header"),
        ("text,Text\na,b\n", "two columns are named 'text'"),
        ("text,insult,Insult\na,1,0\n", "two columns are named 'insult'"),
        (CSV.encode("utf-16"), "--encoding"),
        ("标题\n正文".encode("utf-16"), "--encoding"),
    ],
)
def test_an_unclear_file_is_refused_with_what_settles_it(read, content, advice):
    with pytest.raises(InputError, match=advice):
        read("a.csv", content)


@pytest.mark.parametrize(
    "content",
    [
        "call, text, or write\nhello\n",
        "My export\nid,text\n1,hello\n",
        "ID\tComment\r\n1\thello\r\n",
        'id,body\n1,"a, b"\n2,c\n3,"d\ne"\n4,f\n5,g\n',
    ],
)
def test_a_file_that_could_be_a_table_or_lines_is_not_guessed_at(read, content):
    with pytest.raises(InputError, match="--format"):
        read("a.txt", content)


def test_a_named_encoding_and_format_are_obeyed(read):
    assert [row.value for row in read("a.csv", CSV.encode("utf-16"), encoding="utf-16")] == POSTS
    assert outline(read("a.csv", JSONL, kind="lines")) == JSONL.splitlines()
    for wrong in ("klingon", "hex"):
        with pytest.raises(InputError, match="no text encoding"):
            read("a.csv", CSV, encoding=wrong)


def test_a_gzip_file_that_was_cut_short_is_a_failure(read):
    with pytest.raises(ShowcauseError, match="damaged gzip"):
        read("a.gz", gzip.compress(JSONL.encode())[:-12])


def test_columns_match_settings_in_any_case_and_a_missing_id_is_the_line(tmp_path):
    (tmp_path / "a.csv").write_text("post id,TITLE,body\n,a,b\n")
    (post,) = read_posts(tmp_path / "a.csv", FileFormat(), PostFormat(("Title", "body"), id_field="Post ID"))
    assert (post.id, post.fields) == ("line:2", {"Title": "a", "body": "b"})


@given(st.lists(st.text('a\\"[]{},\n'), min_size=1), st.sampled_from([None, 1]), st.integers(1, 9))
def test_an_array_is_split_rightly_wherever_its_blocks_end(tmp_path_factory, texts, indent, block):
    posts = [{"text": text, "meta": [{text: []}]} for text in texts]
    path = tmp_path_factory.getbasetemp() / "array.json"
    path.write_bytes(json.dumps(posts, indent=indent).replace("\n", "\r\n").encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(opening, "_BLOCK", block)
        rows = list(read_records(path, FileFormat("json")))
    assert [row.value for row in rows] == posts
    assert [row.line for row in rows] == [2 + 8 * n if indent else 1 for n in range(len(posts))]


def test_items_that_share_a_line_are_told_apart_in_ids_and_errors(tmp_path):
    (tmp_path / "a.json").write_text('["a", "b", 3, {"text": 4}, "e",\n"f", "g"]')
    rows = read_posts(tmp_path / "a.json", FileFormat(), PostFormat())
    places = [str(row).partition(":")[0] if isinstance(row, BadRow) else row.id for row in rows]
    assert places[:5] == ["line:1", "line:1:2", "line 1, item 3", "line 1, item 4", "line:1:5"]
    assert places[5:] == ["line:2", "line:2:2"]


def test_a_table_of_posts_may_repeat_an_unused_name_and_is_told_of_text_fields(tmp_path):
    path = tmp_path / "posts.csv"
    path.write_text("body,note,note\nhello,a,b\n")
    assert len(list(read_posts(path, FileFormat(), PostFormat(text_fields=("body",))))) == 1
    with pytest.raises(InputError, match="--text-fields"):
        list(read_posts(path, FileFormat(), PostFormat()))
