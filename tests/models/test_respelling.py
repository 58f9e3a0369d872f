import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models

from showcause_models.bundle import TOKENIZER, Bundle
from showcause_models.normalise import normalise
from showcause_models.respelling import respell, tokenise

PARTS = [
    "you",
    "stu pid",
    "ïdïøt",
    "killall",
    "aabbcc",
    "#",
    "_",
    "**",
    "👏",
    "👏🏽",
    ".",
    "(",
    '"',
    " ",
    "\n",
    "好",
]


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer.from_file(str(Bundle.load().folder / TOKENIZER))


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("you👏are👏an👏idiot", "you are an idiot"),
        ("you 👏🏽 are 👏🏽 an 👏🏽 idiot", "you are an idiot"),
        ("you.are.an.idiot", "you are an idiot"),
        ("you_idiot", "you idiot"),
        ("you **utter idiot** and ~~fool~~", "you utter idiot and fool"),
        ("you,idiot", "you, idiot"),
        ("🔫idiot", "🔫 idiot"),
        ("¡idiota!", "¡ idiota!"),
        ("#killthemall", "# kill them all"),
        ("somebodyshouldburnyourwholehousedown", "somebody should burn your whole house down"),
        ("#peacock #gilipollas", "# peacock # gilipollas"),
        ("findthemandkillthem!", "find them and kill them!"),
        ("thatmanwillbedeadsoon,youwillsee.", "that man will be dead soon, you will see."),
        ("you stu pid id iot!", "you stupid idiot!"),
        ("(k ill) them all", "( kill) them all"),
        ("iiddiioott", "idiot"),
        ("stüpïd łøser", "stupid loser"),
    ],
)
def test_words_reach_the_network_as_words(tokenizer, typed, read):
    assert respell(tokenizer, typed).text.split() == read.split()


@pytest.mark.parametrize(
    "text",
    [
        "f*ck that b_tch, s*h*t",
        "l'idiot du week-end, c'est l'été à côté",
        "schämt euch für die volksverhetzung",
        "pâté et jalapeño, c'est salé",
        "staatsexamensvorbereitungskurs",
        "migrationshintergrund",
        "motherfucker",
        "the rapist put in as much as a pen is worth",
        "今日はinstagramとyoutubeとstackoverflowを見た",
        "you id.i.ot, wh#re",
        "não há razão, irmãos",
        "2 * 3 * 4 costs $3.50",
        "好き✨明日",
    ],
)
def test_ordinary_spelling_and_censored_words_stay(tokenizer, text):
    assert respell(tokenizer, text).text == text


def test_accents_of_another_language_stay_where_the_vocabulary_knows_the_word(tokenizer):
    vietnamese = Tokenizer(models.Unigram([(piece, -1.0) for piece in ("biết", *"biết", "e")]))
    assert respell(vietnamese, "biết").text == "biết"
    assert respell(tokenizer, "biết").text == "biet"


def test_a_cut_word_is_one_token_that_covers_both_parts(tokenizer):
    text = "so stu pid today"
    words = [text[start:end].strip() for start, end in tokenise(tokenizer, text).offsets]
    assert words == ["so", "stu pid", "today"]


def test_each_word_between_signs_keeps_its_own_place(tokenizer):
    text = "**you** are👏an👏utter👏idiot"
    words = [text[start:end] for start, end in tokenise(tokenizer, text).offsets]
    assert [words[0], words[1], words[-1]] == ["you", "are", "idiot"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join))
def test_tokens_map_back_in_order_and_cover_every_letter(tokenizer, typed):
    text = normalise(typed).text
    ids, offsets = tokenise(tokenizer, text)
    assert len(ids) == len(offsets)
    assert offsets == sorted(offsets)
    assert all(0 <= start < end <= len(text) for start, end in offsets)
    covered = {index for start, end in offsets for index in range(start, end)}
    assert covered >= {index for index, character in enumerate(text) if character.isalpha()}
