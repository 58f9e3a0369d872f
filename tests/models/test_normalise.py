import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from showcause_models.normalise import normalise

AWKWARD = "ae iI1@$!.\n\t\u0301\u0336\u200b\u200d\ufe0f😀👩🏽🇩/ｶﾞＡﬁ㍿ﷺİß你好バカо\u1100\u1161▁\x00\ud83d"
any_text = st.text(st.one_of(st.sampled_from(AWKWARD), st.characters()), max_size=40)


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("ＩＤＩＯＴ", "idiot"),
        ("𝐢𝐝𝐢𝐨𝐭", "idiot"),
        ("ɪᴅɪᴏᴛ", "idiot"),
        ("іdіоt", "idiot"),
        ("i\u200bd\u00adi\u2060ot", "idiot"),
        ("i\u0336d\u0336i\u0336o\u0336t\u0336", "idiot"),
        ("1d10t", "idiot"),
        ("k1ll", "kill"),
        ("sh!t", "shit"),
        ("@sshole", "asshole"),
        ("i d i o t", "idiot"),
        ("i.d.i.o.t", "idiot"),
        ("i/d/i/o/t", "idiot"),
        ("i. d. i. o. t", "idiot"),
        ("i✨d✨i✨o✨t", "idiot"),
        ("i\nd\ni\no\nt", "idiot"),
        ("1 d 1 0 t", "idiot"),
        ("s 3 x y", "sexy"),
        ("i - d - i - o - t", "idiot"),
        ("ma99ot", "maggot"),
        ("cr€€p", "creep"),
        ("🅸🅳🅸🅾🆃", "idiot"),
        ("⒤⒟⒤⒪⒯", "idiot"),
        ("🇮 🇩 🇮 🇴 🇹", "idiot"),
        ("死・ね・よ", "死ねよ"),
        ("idiooooottttt", "idiot"),
        ("ﾊﾞｶ", "バカ"),
        ("白 痴", "白痴"),
        ("imbe\u0301cil", "imbécil"),
    ],
)
def test_a_disguised_word_is_read_plainly_and_maps_back_as_typed(typed, read):
    text = f"😀  Such, {typed}, yes"
    normalised = normalise(text)
    start = normalised.text.index(read)
    assert normalised.text == f"😀 such, {read}, yes"
    assert text[slice(*normalised.source_range(start, start + len(read)))] == typed


@pytest.mark.parametrize(
    "text",
    [
        "1st of 150kg at 10am",
        "the a55 road",
        "hi!there",
        "привет, как дела",
        "καλημέρα φίλε",
        "il y a 1000",
        "de 1 a 5",
        "3 x 4 x 5",
        "100m€ on the 9th",
        "b9",
        "f, a, g",
        "il y a 5 à 7 ans",
        "ジャンヌ・ダ・ルク",
        "滚!滚!滚",
        "🇩🇪🇫🇷",
        "月、火、水",
        '他说"好"了',
    ],
)
def test_ordinary_text_is_not_taken_for_a_disguise(text):
    assert normalise(text).text == text


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("u  r  a  f o o l", "u r a fool"),
        ("y/o/u a/r/e a d/u/m/b p/i/g in f, a, g", "you are a dumb pig in f, a, g"),
        ("4 u k.y.s", "4 u kys"),
        ("top 5 s e x tips, l s d 5 tabs", "top 5 sex tips, lsd 5 tabs"),
        ("a, b, c, f o o l", "a, b, c, fool"),
        ("€€free€€ for €5k", "€€free€€ for €5k"),
    ],
)
def test_a_spaced_word_is_joined_without_its_neighbours(typed, read):
    assert normalise(typed).text == read


def test_links_and_mentions_are_dropped_but_not_the_chinese_after_them():
    assert normalise("@some_idiot see https://example.com/idiot?a=1你是白痴").text == "see 你是白痴"


@settings(max_examples=400)
@given(any_text)
def test_every_character_maps_into_the_original_in_order(text):
    normalised = normalise(text)
    ranges = [normalised.source_range(index, index + 1) for index in range(len(normalised.text))]
    assert all(0 <= start < end <= len(text) for start, end in ranges)
    assert ranges == sorted(ranges)
    assert len(normalised.text.encode()) <= 16 * len(text)


@settings(max_examples=400)
@given(any_text, any_text)
def test_a_word_is_found_exactly_whatever_surrounds_it(before, after):
    text = f"{before} , Zebra , {after}"
    normalised = normalise(text)
    start = normalised.text.index(", zebra ,") + 2
    assert normalised.source_range(start, start + 5) == (len(before) + 3, len(before) + 8)


@given(st.text("aeoéñüçガパ한글 ", max_size=20))
def test_composed_and_decomposed_forms_read_alike(text):
    assert normalise(unicodedata.normalize("NFD", text)).text == normalise(text).text


def test_one_character_cannot_grow_eighteen_times():
    assert len(normalise("\ufdfa " * 100).text) < 200
